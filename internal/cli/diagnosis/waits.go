package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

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

// The waits that explain reports are no findings of an audit, as most end by themselves.
const checkWaiting = "Waiting"

func (x *explainer) warningOn(object client.Object) string {
	if note := x.lastWarning(object); note != "" {
		return " Its last Warning: " + note
	}
	return ""
}

func (x *explainer) diagnoseService(service *corev1.Service, claim *v1alpha1.IPAddressClaim) {
	_, named := snapshot.ClaimNamedBy(service)
	ips := snapshot.IngressIPs(service)
	claimedAndOnService := func(a v1alpha1.IPAddress) bool { return a.Spec.ClaimRef != nil && slices.Contains(ips, a.IP()) }
	switch source := binding.KnownSourceKeys().ChosenBy(service); {
	case service.Spec.Type != corev1.ServiceTypeLoadBalancer && claim != nil && metav1.IsControlledBy(claim, service):
		x.Findings.checkAutoClaimUsed(x.Snapshot, claim)
	case service.Spec.Type != corev1.ServiceTypeLoadBalancer && named:
		x.Findings.add(checkWaiting, service, fmt.Sprintf(`kubectl patch %s -p '{"spec":{"type":"LoadBalancer"}}'`, kinds.NameOf(service)),
			"Only a LoadBalancer Service can have a claim's IP.")
	case service.Spec.Type != corev1.ServiceTypeLoadBalancer:
	case !named && slices.ContainsFunc(x.AllAddresses, claimedAndOnService):
		// The address has the finding.
	case !named && len(ips) > 0:
		x.Findings.add("Unclaimed", service, "kubectl ipaddr adopt "+kinds.NameOf(service)+" --class CLASS", "No claim of its own keeps its IP for it.")
	case !named && x.Claims.Get(ledger.KeyOf(service)) != nil:
		x.Findings.add(checkWaiting, service,
			fmt.Sprintf("kubectl annotate %s %s=%s", kinds.NameOf(service), v1alpha1.ServiceClaimAnnotation, service.Name),
			"It has no IP, and does not name the claim that has its name.%s", x.warningOn(service))
	case !named && source != "":
		x.Findings.add(checkWaiting, service, fmt.Sprintf("kubectl annotate %s %s-", kinds.NameOf(service), source),
			"It has no IP, and gets no auto-claim while its annotation %s asks the load balancer for one.%s", source, x.warningOn(service))
	case !named:
		x.Findings.add(checkWaiting, service, fmt.Sprintf("kubectl annotate %s %s=CLAIM", kinds.NameOf(service), v1alpha1.ServiceClaimAnnotation),
			"It has no IP, and auto-claim has given it no claim.%s", x.warningOn(service))
	case claim == nil || claim.Status.Phase != v1alpha1.ClaimBound:
	case !showsIPOf(service, claim):
		x.Findings.add(checkWaiting, service, "kubectl describe "+kinds.NameOf(service), "Driver %q has not put the claim's IP on it.%s",
			claim.Annotations[v1alpha1.ProvisionerAnnotation], x.warningOn(service))
	}
}

func (x *explainer) diagnoseClaim(claim *v1alpha1.IPAddressClaim) {
	x.Findings.checkSlowDeletion(claim)
	resolved := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionClassResolved)
	switch {
	case claim.DeletionTimestamp != nil || claim.Status.Phase == v1alpha1.ClaimBound:
	case claim.IsRestored():
		x.Findings.add(v1alpha1.ReasonWaitingForRestore, claim, snapshot.StopWaitingCommand(claim)+"  # gives up the old IP",
			"It came from a backup, and takes no new address while it waits for %s. Finish the restore, or have an admin "+
				"run kubectl ipaddr add for an IP that is not in it. Only if neither can be done, use the fix.",
			cmp.Or(joinIPs(claim.AwaitedIPs()), "the addresses"))
	case claim.Status.Phase == "":
		x.Findings.add(checkWaiting, claim, showManagerPods, "The manager has not seen it yet.")
	case resolved != nil && resolved.Status == metav1.ConditionFalse:
		x.Findings.add(resolved.Reason, claim,
			fmt.Sprintf(`kubectl patch %s --type=merge -p '{"spec":{"className":"CLASS"}}'`, kinds.FullNameOf(claim)), "%s", resolved.Message)
	case len(claim.Status.Addresses) >= len(claim.Spec.Family.Expand()) && claim.Status.Phase == v1alpha1.ClaimLost:
		x.Findings.add("Lost", claim, "kubectl ipaddr explain "+claim.Status.Addresses[0].Address, "It lacks a usable address, which an admin can mend.")
	default:
		x.Findings.add(checkWaiting, claim, x.supplyFor(claim), "It lacks an address, which its driver or an admin must supply.%s", x.warningOn(claim))
	}
}

// supplyFor returns the command that would give a waiting claim an address.
func (x *explainer) supplyFor(claim *v1alpha1.IPAddressClaim) string {
	facts := x.ClaimFacts(ledger.KeyOf(claim))
	switch named := facts.Named; {
	case named != nil && named.Status.Phase == v1alpha1.AddressReleased:
		return fmt.Sprintf("kubectl ipaddr assign %s %s", named.Name, kinds.NameOf(claim))
	case claim.Spec.AddressName != "" && !x.ListedAll(kinds.Address):
		return fmt.Sprintf("kubectl ipaddr explain %s  # by an admin, who can see the address that it names", kinds.NameOf(claim))
	case claim.Spec.AddressName != "" && (named == nil || !binding.PointsAt(named, claim)):
		return fmt.Sprintf(`kubectl patch %s --type=merge -p '{"spec":{"addressName":null}}'  # gets it another IP`, kinds.FullNameOf(claim))
	}
	return fmt.Sprintf("kubectl ipaddr add --class %s RANGE", cmp.Or(claim.Status.ClassName, "CLASS"))
}

func (x *explainer) diagnoseAddress(address *v1alpha1.IPAddress) {
	class := x.Class(address.Spec.ClassName)
	switch {
	case binding.IsKeptForClaim(address):
		x.Findings.add(v1alpha1.ReasonWaitingForRestore, address, restoreClaim, "It came from a backup, and its claim has not taken it back yet.")
	case address.Status.Phase != v1alpha1.AddressReleased:
	case slices.ContainsFunc(x.AllClaims, func(c v1alpha1.IPAddressClaim) bool { return c.Spec.AddressName == address.Name }):
		// That claim waits for it, and has the finding.
	case binding.ExemptFromReleaseDelay(address):
		x.Findings.add(checkWaiting, address, "kubectl ipaddr unhold "+address.Name, "It stays Released while it is on hold.")
	case class != nil && class.Spec.ReleaseDelay != "":
	case x.canRebind(address):
		x.Findings.add(checkWaiting, address, "kubectl ipaddr recycle "+address.Name,
			"It stays Released until its claim is created again, or an admin recycles or assigns it.")
	default:
		x.Findings.add(checkWaiting, address, "kubectl ipaddr recycle "+address.Name, "It stays Released until an admin recycles or assigns it.")
	}
}
