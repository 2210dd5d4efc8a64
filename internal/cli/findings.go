package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

const (
	// deletionGrace is how long a deletion that nothing is known to block may take.
	deletionGrace = 10 * time.Second
	checkManager  = "kubectl get pods -A -l app.kubernetes.io/name=address-controller"
)

// finding is something that waits or is stuck, and the command that would fix it or else tell more.
type finding struct {
	Check   string `json:"check"`
	Object  string `json:"object"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

type findings []finding

func (f *findings) add(check string, object client.Object, fix, format string, args ...any) {
	*f = append(*f, finding{Check: check, Object: nameOf(object), Problem: fmt.Sprintf(format, args...), Fix: fix})
}

func (p *plugin) printFindings(all findings) {
	for _, f := range all {
		p.say("%s: %s: %s", f.Check, f.Object, f.Problem)
		p.say("  fix: %s", f.Fix)
	}
}

// address judges against the claims and classes of the snapshot, which must have them all.
func (f *findings) address(s *snapshot, address *v1alpha1.IPAddress) {
	facts := s.AddressFacts(address.Name)
	claim, remove := facts.Holder.Claim, "kubectl delete "+nameOf(address)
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
		f.add("Surplus", address, "kubectl ipaddr recycle "+address.Name, "%s refuses it: %s.", nameOf(claim), s.whyRefused(address.Name))
	case binding.RejectRefused:
		f.add("Refused", address, "kubectl ipaddr recycle "+address.Name, "%s refuses it: %s.", nameOf(claim), s.whyRefused(address.Name))
	default:
		f.orphan(facts)
	}
	holder, _ := binding.ClaimKey(address)
	switch stranger := s.shownOutside(address, holder.Namespace); {
	case stranger != nil && facts.Twin == "":
		f.add("Conflict", address, "kubectl edit "+nameOf(stranger), "%s shows %s, which is not its namespace's.", nameOf(stranger), address.IP())
	case address.Status.Phase == v1alpha1.AddressConflict:
		f.add("Conflict", address, "kubectl describe "+nameOf(address), "Its driver reports that something else uses %s.", address.IP())
	case address.Status.Phase == v1alpha1.AddressLost:
		f.add("Lost", address, remove, "Its driver reports that the reservation is gone. Deleting it gets the claim another IP.")
	}
	if address.DeletionTimestamp != nil && slices.Contains(holdings.Held, address) && claim.DeletionTimestamp == nil {
		f.add("StuckDeletion", address, "kubectl delete "+nameOf(claim),
			"It was deleted while a live claim holds it. Deleting that claim ends the wait, and its tenant loses the IP.")
	} else {
		f.slowDeletion(address)
	}
}

func (f *findings) orphan(facts binding.AddressFacts) {
	address := facts.Address
	if facts.Class == nil {
		f.add("Orphaned", address, "kubectl create -f CLASS.yaml", "Its class %q does not exist.", address.Spec.ClassName)
	}
	key, claimed := binding.ClaimKey(address)
	if !claimed || binding.PointsAt(address, facts.Holder.Claim) || address.DeletionTimestamp != nil {
		return
	}
	// The safety net has a step to take, or the driver's phase keeps it from that.
	step, fix := binding.NextStep(facts, time.Now()), checkManager
	if facts.Holder.Claim != nil {
		fix = "kubectl ipaddr relink -f BACKUP"
	}
	if address.Status.Phase != v1alpha1.AddressReleased && step.Phase != v1alpha1.AddressPending {
		f.add("Orphaned", address, fix, "The claim %q that it points at is gone, and it has not been reclaimed.", key)
	}
}

func (f *findings) slowDeletion(object client.Object) {
	if deleted := object.GetDeletionTimestamp(); deleted != nil && time.Since(deleted.Time) > deletionGrace {
		f.add("StuckDeletion", object, checkManager, "Its deletion waits for the controllers behind %s.", strings.Join(object.GetFinalizers(), ", "))
	}
}

func (f *findings) class(s *snapshot, class *v1alpha1.IPAddressClass) {
	if left := len(s.AddressesOfClass(class.Name)); class.DeletionTimestamp != nil && left > 0 {
		f.add("StuckDeletion", class, "kubectl get ipaddr --field-selector "+v1alpha1.AddressClassField+"="+class.Name,
			"Its deletion waits for its addresses to be deleted: %d left.", left)
	} else {
		f.slowDeletion(class)
	}
	for _, role := range []struct{ check, annotation string }{
		{v1alpha1.ReasonMultipleDefaultClasses, v1alpha1.DefaultClassAnnotation},
		{v1alpha1.ReasonMultipleAutoClaimClasses, v1alpha1.AutoClaimClassAnnotation},
	} {
		rival := slices.IndexFunc(s.classes, func(other v1alpha1.IPAddressClass) bool {
			return other.Name != class.Name && binding.Marked(&other, role.annotation)
		})
		if rival >= 0 && binding.Marked(class, role.annotation) {
			f.add(role.check, class, fmt.Sprintf("kubectl annotate %s %s-", nameOf(class), role.annotation),
				"Class %s has the same mark, so neither is used.", s.classes[rival].Name)
		}
	}
}

func (f *findings) service(s *snapshot, service *corev1.Service) {
	if key, named := claimNamedBy(service); named && s.Claims.Get(key) == nil && service.DeletionTimestamp == nil {
		f.add("DanglingAnnotation", service, fmt.Sprintf("kubectl annotate %s %s-", nameOf(service), v1alpha1.ServiceClaimAnnotation),
			"It names claim %.100q, which does not exist. Create that, or remove the annotation.", key.Name)
	}
}

func (s *snapshot) claimOf(address *v1alpha1.IPAddress) *v1alpha1.IPAddressClaim {
	key, _ := binding.ClaimKey(address)
	if claim := s.Claims.Get(key); binding.PointsAt(address, claim) {
		return claim
	}
	return nil
}

func (s *snapshot) class(name string) *v1alpha1.IPAddressClass {
	return s.Classes.Get(ledger.Key{Name: name})
}
