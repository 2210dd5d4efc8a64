package migrate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
)

// describeStop says what holds after a run that ended early.
func (m *migration) describeStop() error {
	if m.isDryRun() {
		return fmt.Errorf("a real run would stop here, and leave pool %s open", m.pool.Name())
	}
	return fmt.Errorf("every Service keeps its IP. Run this command again to go on. Until it has ended well, "+
		"new Services may get no IP from pool %s", m.pool.Name())
}

// noteWhatFollows says what is different from now on.
func (m *migration) noteWhatFollows(s *snapshot.Snapshot) {
	marked := slices.DeleteFunc(slices.Clone(s.AllClasses), func(class v1alpha1.IPAddressClass) bool {
		return !binding.Marked(&class, v1alpha1.AutoClaimClassAnnotation)
	})
	if len(marked) == 1 {
		m.Note("a new Service that names no claim gets an auto-claim from class %s.", marked[0].Name)
	} else {
		m.Note("a new Service that names no claim gets no IP from pool %s. To give each such Service an auto-claim from it, make it the one class "+
			"with this mark: kubectl annotate %s %s=true", m.pool.Name(), kinds.NameOf(m.class), v1alpha1.AutoClaimClassAnnotation)
	}
	m.Note("a Service that is created again gets its IP back only with its annotation %s: add that to your charts and manifests. "+
		"One that names no claim, and pins an IP of the pool, asks for the pool or has a sharing key, gets no IP from it and no auto-claim.",
		v1alpha1.ServiceClaimAnnotation)
	m.Note("if a manifest or a chart defines pool %s, give it the new label, autoAssign and serviceAllocation too, or it will open the pool again.",
		m.pool.Name())

	for _, g := range m.groups(s) {
		for _, service := range g {
			if owner := metav1.GetControllerOf(service); owner != nil {
				m.Note("%s belongs to %s, and loses its IP if that removes the annotation: have it set the annotation too.",
					kinds.NameOf(service), kinds.NameOfOwner(owner))
			}
		}
		for _, ip := range snapshot.IngressIPs(g...) {
			if i := slices.IndexFunc(s.OtherUsersByIP[ip], func(user client.Object) bool { return user.GetNamespace() != g[0].Namespace }); i >= 0 {
				m.Note("%s too, which kubectl ipaddr audit reports.", snapshot.DescribeOtherUse(s.OtherUsersByIP[ip][i], ip))
			}
		}
	}
	for i := range s.AllServices {
		service := &s.AllServices[i]
		waits := service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0
		if waits && !binding.NamesClaim(service) && m.pool.IsAskedFor(service) {
			m.Note("%s has no IP yet, and asks for one of the pool: give it a claim of class %s.", kinds.NameOf(service), m.class.Name)
		}
	}
}
