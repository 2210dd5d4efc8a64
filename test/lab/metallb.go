//go:build linux

package lab

import (
	"context"
	"os"
	"path/filepath"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

// startMetalLB applies MetalLB's own manifest, and runs its controller and webhook beside the API server.
func (l *Lab) startMetalLB() {
	ginkgo.GinkgoHelper()
	source, err := controlplane.MetalLBSource(context.Background())
	l.Must(err)
	l.Shell("apply", "--server-side", "-f", filepath.Join(source, "config/manifests/metallb-native.yaml"))
	// The API server cannot reach a webhook by its Service here, and nothing uses the older version.
	l.Shell("patch", "crd", "bgppeers.metallb.io", "--type=merge", "-p", `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`)
	l.Shell("wait", "crd", "--all", "--for=condition=Established")

	certificate := l.writeWebhookCertificate()
	webhooks := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "metallb-webhook-configuration"}}
	l.Edit(webhooks, func() {
		for i := range webhooks.Webhooks {
			config := &webhooks.Webhooks[i].ClientConfig
			*config = admissionv1.WebhookClientConfig{URL: new("https://127.0.0.1:9443" + *config.Service.Path), CABundle: certificate}
		}
	})
	_, err = l.RunWithEnv([]string{"KUBECONFIG=" + l.kubeconfigOf(controlplane.MetalLBNamespace, "controller"), "TMPDIR=" + l.Dir},
		l.tool("metallb"), "--namespace="+controlplane.MetalLBNamespace, "--webhook-mode=enabled", "--disable-cert-rotation")
	l.Must(err)

	const badPool = `{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: bad, namespace: metallb-system}, spec: {addresses: [bad]}}`
	l.Eventually(func() error {
		_, err := l.Kubectl(context.Background(), "---\n"+badPool, "create", "--dry-run=server", "-f", "-")
		return err
	}).Should(gomega.MatchError(gomega.ContainSubstring("denied the request")), "MetalLB's webhook does not answer")
}

// writeWebhookCertificate puts it under TMPDIR, since MetalLB's webhook ignores --cert-dir.
func (l *Lab) writeWebhookCertificate() []byte {
	ginkgo.GinkgoHelper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	l.Must(err)
	folder := filepath.Join(l.Dir, "k8s-webhook-server/serving-certs")
	l.Must(os.MkdirAll(folder, 0o700))
	l.Must(os.WriteFile(filepath.Join(folder, "tls.crt"), certificate, 0o600))
	l.Must(os.WriteFile(filepath.Join(folder, "tls.key"), key, 0o600))
	return certificate
}
