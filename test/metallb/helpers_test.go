package metallb_test

import (
	"context"
	"fmt"
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/cli"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/pkg/driver"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

// inUse marks the specs on clusters as people run them. They have a make target of their own.
var inUse = Label("in-use")

// metalLBObject applies one of MetalLB's objects, until the end of the spec.
func metalLBObject(kind, name, spec string) {
	GinkgoHelper()
	manifest := fmt.Sprintf("apiVersion: metallb.io/v1beta1\nkind: %s\nmetadata: {name: %s, namespace: metallb-system}\nspec: %s", kind, name, spec)
	_, err := k.Kubectl(context.Background(), manifest, "apply", "-f", "-")
	k.Must(err)
	DeferCleanup(k.Shell, "delete", kind, name, "-n", controlplane.MetalLBNamespace, "--ignore-not-found")
}

// poolField returns what a JSONPath finds in a pool.
func poolField(name, path string) string {
	GinkgoHelper()
	return k.Shell("get", "ipaddresspool", name, "-n", controlplane.MetalLBNamespace, "-o=jsonpath={"+path+"}")
}

func patchPool(name, patch string) {
	GinkgoHelper()
	k.Shell("patch", "ipaddresspool", name, "-n", controlplane.MetalLBNamespace, "--type=merge", "-p", patch)
}

// node registers the Node worker with an IP, until the end of the spec.
func node(ip string) {
	GinkgoHelper()
	created := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "worker"},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: ip}}},
	}
	k.Create(created)
	DeferCleanup(func() { k.Must(client.IgnoreNotFound(k.Client.Delete(context.Background(), created))) })
}

type outcome struct {
	Code   int
	Output string
}

// ipaddr runs a command line of the plugin as the cluster admin.
func ipaddr(line string) outcome { return ipaddrAs(context.Background(), k, line, io.Discard) }

// ipaddrAs also copies all that it prints to a writer.
func ipaddrAs(ctx context.Context, user *Cluster, line string, copyTo io.Writer) outcome {
	var output strings.Builder
	both := io.MultiWriter(&output, copyTo, GinkgoWriter)
	code := cli.Run(ctx, "", append(strings.Fields(line), "--kubeconfig", user.Kubeconfig),
		genericiooptions.IOStreams{Out: both, ErrOut: both}, metallb.AdoptionAdvice)
	return outcome{code, output.String()}
}

func exits(code int, fragments ...string) OmegaMatcher {
	return And(HaveField("Code", code), HaveField("Output", Containing(fragments...)))
}

// sh runs a script as the cluster admin, with kubectl.
func sh(script string) string {
	GinkgoHelper()
	output, err := k.Bash(context.Background(), controlplane.Path("."), k.Dir, script)
	k.Must(err)
	return output
}

// keeps returns a check that a Service has shown these IPs in every version from now on.
func keeps(service *corev1.Service, ips ...string) (check func()) {
	since := service.DeepCopy()
	return func() {
		GinkgoHelper()
		for _, version := range k.StoredSince(since) {
			Expect(fmt.Sprint(driver.IngressIPs(version.(*corev1.Service)))).To(Containing(ips...), "%s lost an IP", since.Name)
		}
	}
}

// awaitMetalLB returns once the driver and MetalLB have dealt with a Service that came after all that was done so far.
func awaitMetalLB() {
	GinkgoHelper()
	service := Service(k.Namespace(), "marker").Annotated(v1alpha1.ServiceClassAnnotation, Public).Obj
	k.Create(service)
	k.Await(service, Not(Shows()))
}

func lacks(condition string) OmegaMatcher {
	return HaveField("Status.Conditions", Not(ContainElement(HaveField("Type", condition))))
}

// onPort gives a Service one port, and a sharing key.
func onPort(builder ServiceBuilder, protocol corev1.Protocol, port int32, key string) ServiceBuilder {
	builder.Obj.Spec.Ports = []corev1.ServicePort{{Protocol: protocol, Port: port}}
	return builder.Annotated(sharingKey, key)
}
