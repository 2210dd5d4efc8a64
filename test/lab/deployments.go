//go:build linux

package lab

import (
	"context"
	"slices"
	"strings"
	"syscall"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
	"sdn.cozystack.io/address-controller/test/fixtures"
	"sdn.cozystack.io/address-controller/test/harness"
)

// The images that the lab knows. It runs their programs as processes.
const (
	CurrentImage  = "address-controller:dev"
	ReleasedImage = "address-controller:released"
)

type replica struct {
	*controlplane.Pod
	template corev1.PodTemplateSpec
}

// RollOut does for our Deployments what Kubernetes would. It replaces each pod that has
// ended or whose template has changed, one at a time, and waits until each Deployment has a leader.
func (l *Lab) RollOut() {
	ginkgo.GinkgoHelper()
	var deployments appsv1.DeploymentList
	l.Must(l.Client.List(context.Background(), &deployments, client.MatchingLabels{"app.kubernetes.io/name": "address-controller"}))
	for _, deployment := range deployments.Items {
		l.rollOut(deployment)
	}
	for _, deployment := range deployments.Items {
		l.AwaitLeader(deployment.Name)
	}
}

func (l *Lab) rollOut(deployment appsv1.Deployment) {
	ginkgo.GinkgoHelper()
	var current, outdated []replica
	for _, r := range l.running(deployment.Name) {
		if equality.Semantic.DeepEqual(r.template, deployment.Spec.Template) {
			current = append(current, r)
		} else {
			outdated = append(outdated, r)
		}
	}
	for len(current) < int(*deployment.Spec.Replicas) || len(outdated) > 0 {
		if len(current) < int(*deployment.Spec.Replicas) {
			programs := l.programsOf(deployment.Spec.Template.Spec.Containers[0].Image)
			current = append(current, replica{l.StartPod(deployment.Namespace, deployment.Name, programs), deployment.Spec.Template})
		}
		if len(outdated) > 0 {
			l.Terminate(outdated[0].Pod)
			outdated = outdated[1:]
		}
	}
	l.replicas[deployment.Name] = current
}

func (l *Lab) programsOf(image string) string {
	ginkgo.GinkgoHelper()
	l.Expect(image).To(gomega.BeElementOf(CurrentImage, ReleasedImage))
	if image == ReleasedImage {
		return controlplane.ReleasedPath("bin")
	}
	return controlplane.Path("bin")
}

func (l *Lab) running(deployment string) []replica {
	return slices.DeleteFunc(slices.Clone(l.replicas[deployment]), func(r replica) bool {
		select {
		case <-r.Exited:
			return true
		default:
			return false
		}
	})
}

// Terminate stops a pod as a kubelet would, and expects a clean exit.
func (l *Lab) Terminate(pod *controlplane.Pod) {
	ginkgo.GinkgoHelper()
	l.Must(pod.Signal(syscall.SIGTERM))
	l.Eventually(pod.Exited).Should(gomega.BeClosed(), pod.Log)
	l.Expect(pod.ExitCode()).To(gomega.BeZero(), pod.Log)
}

// AwaitLeader returns the pod of a Deployment that holds its lease.
func (l *Lab) AwaitLeader(deployment string) *controlplane.Pod {
	ginkgo.GinkgoHelper()
	var leader *controlplane.Pod
	l.Eventually(func() bool {
		for _, r := range l.running(deployment) {
			// A leader that loses its lease exits.
			if strings.Contains(r.Log(), "Successfully acquired lease") {
				leader = r.Pod
			}
		}
		return leader != nil
	}).Should(gomega.BeTrue(), "%s has no leader", deployment)
	return leader
}

// ExpectWorking takes a new IPv4 claim of the class all the way to a packet, and leaves it there.
// Traffic that goes on proves little while a program is still idle, or MetalLB has yet to read a pool.
func (l *Lab) ExpectWorking(class string) {
	ginkgo.GinkgoHelper()
	namespace := l.Namespace()
	claim := fixtures.Claim(namespace, "probe").Class(class).Obj
	l.Create(claim, fixtures.Service(namespace, "probe").Selecting(Green).Using(claim.Name).Obj)
	l.Await(claim, harness.InPhase(v1alpha1.ClaimBound))
	l.Eventually(ask).WithArguments(l.newcomer, claim.Status.Addresses[0].Address).Should(gomega.Equal(Green))
}
