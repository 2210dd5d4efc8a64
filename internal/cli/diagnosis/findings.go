// Package diagnosis says what in a snapshot waits or is stuck, and which command would fix it. It does no I/O.
package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
)

const (
	// deletionGrace is how long a deletion that nothing is known to block may take.
	deletionGrace   = 10 * time.Second
	showManagerPods = "kubectl get pods -A -l app.kubernetes.io/name=address-controller"
	restoreClaim    = "kubectl create -f CLAIM.yaml  # or finish the restore"
)

// Finding is something that waits or is stuck, and the command that would fix it or else tell more.
type Finding struct {
	Check   string `json:"check"`
	Object  string `json:"object"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

// Findings are in the order in which they were made.
type Findings []Finding

func (f *Findings) add(check string, object client.Object, fix, format string, args ...any) {
	*f = append(*f, Finding{Check: check, Object: kinds.NameOf(object), Problem: fmt.Sprintf(format, args...), Fix: fix})
}

// checkAddress judges against the claims and classes of the snapshot, which must have them all.
func (f *Findings) checkAddress(s *snapshot.Snapshot, address *v1alpha1.IPAddress) {
	facts := s.AddressFacts(address.Name)
	claim, remove := facts.Holder.Claim, "kubectl delete "+kinds.FullNameOf(address)
	var holdings binding.Holdings
	if binding.PointsAt(address, claim) {
		holdings = binding.Judge(facts.Holder)
	}
	switch binding.RejectReasonOf(address, facts.Twin, holdings) {
	case binding.RejectInvalid:
		f.add("Invalid", address, remove, "%.100q is not a single IP.", address.Spec.Address)
	case binding.RejectDuplicate:
		f.add("Duplicate", address, remove, "%s already records %s.", facts.Twin, address.IP())
	case binding.RejectSurplus:
		why, _ := s.Refusal(address.Name)
		f.add("Surplus", address, fixForRefused(facts, holdings), "%s refuses it: %s.", kinds.NameOf(claim), why)
	case binding.RejectRefused:
		why, _ := s.Refusal(address.Name)
		f.add("Refused", address, fixForRefused(facts, holdings), "%s refuses it: %s.", kinds.NameOf(claim), why)
	default:
		f.checkOrphan(facts)
	}
	holder, _ := binding.ClaimKey(address)
	switch stranger := s.ServiceOutside(address, holder.Namespace); {
	case stranger != nil && facts.Twin == "":
		f.add("Conflict", address, "kubectl edit "+kinds.NameOf(stranger),
			"%s shows %s, which is not its namespace's.", kinds.NameOf(stranger), address.IP())
	case address.Status.Phase == v1alpha1.AddressConflict:
		f.add("Conflict", address, "kubectl describe "+kinds.NameOf(address), "Its driver reports that something else uses %s.", address.IP())
	case address.Status.Phase == v1alpha1.AddressLost:
		f.add("Lost", address, remove, "Its driver reports that the reservation is gone. Deleting it gets the claim another IP.")
	}
	if slices.Contains(holdings.Held, address) {
		f.checkClash(s, address, holder.Namespace)
	}
	if address.DeletionTimestamp != nil && slices.Contains(holdings.Held, address) && claim.DeletionTimestamp == nil {
		f.add("StuckDeletion", address, "kubectl delete "+kinds.FullNameOf(claim),
			"It was deleted while a live claim holds it. Deleting that claim ends the wait, and its tenant loses the IP.")
	} else {
		f.checkSlowDeletion(address)
	}
}

// checkClash takes an address that a claim holds. The driver's condition stands in for Nodes that the user may not list.
func (f *Findings) checkClash(s *snapshot.Snapshot, address *v1alpha1.IPAddress, namespace string) {
	if address.Annotations[v1alpha1.AllowInUseAnnotation] == "true" {
		return
	}
	accept := fmt.Sprintf("kubectl annotate %s %s=true", kinds.NameOf(address), v1alpha1.AllowInUseAnnotation)
	for _, user := range s.OtherUsersByIP[address.IP()] {
		if user.GetNamespace() == namespace {
			continue
		}
		fix := "kubectl edit " + kinds.NameOf(user) + "  # and remove the IP"
		if user.GetNamespace() == "" {
			fix = accept + "  # if that is meant"
		}
		f.add(v1alpha1.ConditionClash, address, fix, "%s too, which may get the claim's traffic.", snapshot.DescribeOtherUse(user, address.IP()))
		return
	}
	if !s.ListedAll(kinds.Node) && meta.IsStatusConditionTrue(address.Status.Conditions, v1alpha1.ConditionClash) {
		f.add(v1alpha1.ConditionClash, address, accept+"  # if that is meant", "%s", conditionMessage(address.Status.Conditions, v1alpha1.ConditionClash))
	}
}

// fixForRefused keeps a substitute out of the pool, since its IP may be that of an address which is yet to be restored.
// If a restored claim waits for that IP, no other can get it from there.
func fixForRefused(facts binding.AddressFacts, holdings binding.Holdings) string {
	address := facts.Address
	isSubstitute := slices.ContainsFunc(holdings.Refused, func(refusal binding.Refusal) bool {
		return refusal.Address == address && refusal.Cause == binding.CauseRestoreSubstitute
	})
	if isSubstitute && !facts.Holder.Awaited.Has(address.Name) {
		return "kubectl delete " + kinds.FullNameOf(address) + "  # then restore the addresses again, in case one has this IP"
	}
	return "kubectl ipaddr recycle " + address.Name
}

func (f *Findings) checkOrphan(facts binding.AddressFacts) {
	address := facts.Address
	if facts.Class == nil {
		f.add("Orphaned", address, "kubectl create -f CLASS.yaml", "Its class %q does not exist.", address.Spec.ClassName)
	}
	key, claimed := binding.ClaimKey(address)
	if !claimed || binding.PointsAt(address, facts.Holder.Claim) || address.DeletionTimestamp != nil {
		return
	}
	// The safety net has a step to take, or the driver's phase keeps it from that.
	step, fix := binding.NextStep(facts, time.Now()), showManagerPods
	if facts.Holder.Claim != nil {
		fix = "kubectl ipaddr relink -f BACKUP"
	}
	if address.Status.Phase != v1alpha1.AddressReleased && step.Phase != v1alpha1.AddressPending {
		f.add("Orphaned", address, fix, "The claim %q that it points at is gone, and it has not been reclaimed.", key)
	}
}

func (f *Findings) checkSlowDeletion(object client.Object) {
	if deleted := object.GetDeletionTimestamp(); deleted != nil && time.Since(deleted.Time) > deletionGrace {
		f.add("StuckDeletion", object, showManagerPods, "Its deletion waits for the controllers behind %s.", strings.Join(object.GetFinalizers(), ", "))
	}
}

func (f *Findings) checkClass(s *snapshot.Snapshot, class *v1alpha1.IPAddressClass) {
	if left := len(s.AddressesOfClass(class.Name)); class.DeletionTimestamp != nil && left > 0 {
		f.add("StuckDeletion", class, "kubectl get ipaddr --field-selector "+v1alpha1.AddressClassField+"="+class.Name,
			"Its deletion waits for its addresses to be deleted: %d left.", left)
	} else {
		f.checkSlowDeletion(class)
	}
	for _, role := range []struct{ check, annotation string }{
		{v1alpha1.ReasonMultipleDefaultClasses, v1alpha1.DefaultClassAnnotation},
		{v1alpha1.ReasonMultipleAutoClaimClasses, v1alpha1.AutoClaimClassAnnotation},
	} {
		rival := slices.IndexFunc(s.AllClasses, func(other v1alpha1.IPAddressClass) bool {
			return other.Name != class.Name && binding.Marked(&other, role.annotation)
		})
		if rival >= 0 && binding.Marked(class, role.annotation) {
			f.add(role.check, class, fmt.Sprintf("kubectl annotate %s %s-", kinds.NameOf(class), role.annotation),
				"Class %s has the same mark, so neither is used.", s.AllClasses[rival].Name)
		}
	}
}

func (f *Findings) checkService(s *snapshot.Snapshot, service *corev1.Service) {
	key, named := snapshot.ClaimNamedBy(service)
	switch {
	case !named || s.Claims.Get(key) != nil || service.DeletionTimestamp != nil:
	case slices.ContainsFunc(s.ClaimFacts(key).Addresses, binding.IsKeptForClaim):
		f.add("DanglingAnnotation", service, restoreClaim,
			"It names claim %.100q, which is not back from the backup yet. Its address is, so leave the annotation.", key.Name)
	default:
		f.add("DanglingAnnotation", service, removeClaimAnnotation(service),
			"It names claim %.100q, which does not exist. Create that, or remove the annotation. During a restore, just wait.", key.Name)
	}
}

func removeClaimAnnotation(service *corev1.Service) string {
	return fmt.Sprintf("kubectl annotate %s %s-", kinds.NameOf(service), v1alpha1.ServiceClaimAnnotation)
}
