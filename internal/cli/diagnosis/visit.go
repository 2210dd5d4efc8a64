package diagnosis

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// describe adds an object's state, and returns false if that was done before.
func (x *explainer) describe(object client.Object, sentences ...string) bool {
	if x.visited.Has(kinds.NameOf(object)) {
		return false
	}
	x.visited.Insert(kinds.NameOf(object))
	if object.GetDeletionTimestamp() != nil {
		sentences = append(sentences, "Is being deleted.")
	}
	x.Objects = append(x.Objects, State{kinds.NameOf(object), strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")})
	return true
}

func (x *explainer) visitIP(ip netip.Addr) {
	for _, address := range x.AddressesByIP[ip] {
		x.visitAddress(address)
	}
	for i := range x.AllClaims {
		claim := &x.AllClaims[i]
		listed := slices.ContainsFunc(claim.Status.Addresses, func(entry v1alpha1.BoundAddress) bool { return entry.Address == ip.String() })
		if listed || slices.Contains(claim.AwaitedIPs(), ip) {
			x.visitClaim(claim)
		}
	}
	for _, service := range x.ServicesByIP[ip] {
		x.visitService(service)
	}
}

func (x *explainer) visitService(service *corev1.Service) {
	key, named := snapshot.ClaimNamedBy(service)
	names, shows := "Names no claim.", "Shows no IP."
	if named {
		names = fmt.Sprintf("Names claim %.100q.", key.Name)
	}
	if ips := snapshot.IngressIPs(service); len(ips) > 0 {
		shows = "Shows " + joinIPs(ips) + "."
	}
	placeholder := slices.ContainsFunc(snapshot.IngressIPs(service), func(ip netip.Addr) bool {
		return slices.ContainsFunc(x.AddressesByIP[ip], func(a *v1alpha1.IPAddress) bool { return x.IsPlaceholder(service, a) })
	})
	if placeholder {
		names = "Is a placeholder, with which the driver keeps the IP from others."
	}
	if !x.describe(service, string(service.Spec.Type)+".", names, shows) {
		return
	}
	claim := x.Claims.Get(key)
	x.Findings.checkService(x.Snapshot, service)
	x.Findings.checkClassFollowed(x.Snapshot, service)
	if !placeholder {
		x.diagnoseService(service, claim)
	}
	if claim != nil {
		x.visitClaim(claim)
	}
	for _, ip := range snapshot.IngressIPs(service) {
		for _, address := range x.AddressesByIP[ip] {
			x.visitAddress(address)
		}
	}
}

func (x *explainer) visitClaim(claim *v1alpha1.IPAddressClaim) {
	if !x.describe(claim, string(cmp.Or(claim.Status.Phase, "New"))+".", conditionMessage(claim.Status.Conditions, v1alpha1.ConditionBound),
		x.describeOwner(claim)) {
		return
	}
	x.diagnoseClaim(claim)
	x.visitClass(cmp.Or(claim.Spec.ClassName, claim.Status.ClassName))
	facts := x.ClaimFacts(ledger.KeyOf(claim))
	for _, address := range append(facts.Addresses, facts.Named) {
		if address != nil && (address == facts.Named || binding.PointsAt(address, claim)) {
			x.visitAddress(address)
		}
	}
	for i := range x.AllServices {
		if key, _ := snapshot.ClaimNamedBy(&x.AllServices[i]); key == ledger.KeyOf(claim) {
			x.visitService(&x.AllServices[i])
		}
	}
}

func (x *explainer) visitClass(name string) {
	class := x.Class(name)
	if class == nil {
		return
	}
	delay := "Released addresses wait for an admin."
	if class.Spec.ReleaseDelay != "" {
		delay = "Released addresses return to the pool after " + class.Spec.ReleaseDelay + "."
	}
	if class.Spec.ReclaimPolicy == v1alpha1.ReclaimDelete {
		delay = "Its new addresses are deleted with their claims."
	}
	if !x.describe(class, fmt.Sprintf("Served by driver %q.", class.Spec.Provisioner), delay) {
		return
	}
	x.Findings.checkClass(x.Snapshot, class)
	x.Findings.checkAccepted(class)
}

func (x *explainer) visitAddress(address *v1alpha1.IPAddress) {
	attached, held := "Attached to nothing.", ""
	if to := address.Status.AssociatedTo; to != nil {
		attached = fmt.Sprintf("Attached to %s %s/%s.", to.Kind, to.Namespace, to.Name)
	}
	if binding.ExemptFromReleaseDelay(address) {
		held = "On hold."
	}
	if !x.describe(address, string(cmp.Or(address.Status.Phase, "New"))+".", conditionMessage(address.Status.Conditions, v1alpha1.ConditionBound),
		conditionMessage(address.Status.Conditions, v1alpha1.ConditionWithheld), attached, held,
		fmt.Sprintf("Its reclaim policy is %s.", address.Spec.ReclaimPolicy), x.describeRebind(address)) {
		return
	}
	if x.ListedAll(kinds.Claim) && x.ListedAll(kinds.Class) {
		x.Findings.checkAddress(x.Snapshot, address)
	}
	x.diagnoseAddress(address)
	if claim := x.ClaimOf(address); claim != nil {
		x.visitClaim(claim)
	}
	for i := range x.AllClaims {
		if x.AllClaims[i].Spec.AddressName == address.Name && x.AllClaims[i].Status.Phase != v1alpha1.ClaimBound {
			x.visitClaim(&x.AllClaims[i])
		}
	}
	x.visitClass(address.Spec.ClassName)
	if address.IP().IsValid() {
		x.visitIP(address.IP())
	}
}

func conditionMessage(conditions []metav1.Condition, kind string) string {
	if found := meta.FindStatusCondition(conditions, kind); found != nil {
		return found.Message
	}
	return ""
}

func joinIPs(ips []netip.Addr) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ips), "[]"), " ", " and ")
}
