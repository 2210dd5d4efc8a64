package binding

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func reword(conditions []metav1.Condition) {
	for i := range conditions {
		conditions[i].Message = "Other words."
	}
}

// [RECLAIM-4]
func TestARefusalDoesNotDependOnItsWords(t *testing.T) {
	g, claim := NewWithT(t), newClaim().Obj
	address := newAddress(ip2).BoundTo(claim).Obj
	g.Expect(reclaimed(address)).To(BeTrue())

	syncAddress(address, public, newAddress(ip1).BoundTo(claim).Obj)
	reword(address.Status.Conditions)
	g.Expect(reclaimed(address)).To(BeFalse())
}

// [CLAIM-15]
func TestAnAddressThatIsAnnouncedElsewhereHasItsOwnReason(t *testing.T) {
	g, address := NewWithT(t), newAddress(ip1).BoundTo(newClaim().Obj).AnnouncedIn("elsewhere").Obj
	g.Expect(syncAddress(address, public).Event.Reason).To(Equal(v1alpha1.ReasonStillAssociated))
	g.Expect(meta.FindStatusCondition(address.Status.Conditions, v1alpha1.ConditionRefusedByClaim)).To(
		HaveField("Reason", v1alpha1.ReasonStillAssociated))
}

// [CLAIM-17]
func TestALossIsKeptWhateverItsWordsUntilTheClaimIsBound(t *testing.T) {
	g, claim := NewWithT(t), newClaim().Obj
	syncClaim(claim, newAddress(ip1).BoundTo(claim).Obj)
	syncClaim(claim)
	reword(claim.Status.Conditions)

	syncClaim(claim)
	g.Expect(meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionBound).Message).To(HavePrefix("Other words. Waiting"))

	syncClaim(claim, newAddress(ip2).BoundTo(claim).Obj)
	g.Expect(meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionIPLost)).To(BeNil())
}

// [SAFE-7]
func TestOnlyANewWarningIsAnEvent(t *testing.T) {
	g, claim := NewWithT(t), newClaim().Obj
	first, second := newAddress(ip1).Class("other").PreBoundTo(claim).Obj, newAddress(ip2).Class("other").PreBoundTo(claim).Obj
	g.Expect(syncClaim(claim, first).Events).To(HaveExactElements(HaveField("About", first)))

	restarted := syncClaim(claim, first)
	g.Expect(restarted.Events).To(BeEmpty())

	facts := factsOf(claim, first, second)
	facts.Warned = restarted.Warnings
	g.Expect(Report(facts, Judge(facts), now).Events).To(HaveExactElements(HaveField("About", second)))
}
