package invariants

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// trailLength is how many steps a failure shows.
const trailLength = 60

// trail is the latest steps, one line each.
type trail []string

func (t *trail) add(s *step, summary string) {
	who := "other"
	if s.byCore {
		who = "core "
	}
	*t = append((*t)[max(0, len(*t)-trailLength):], fmt.Sprintf("%d %s %s: %s", s.revision, who, s.path, summary))
}

func summarize(object metav1.Object) string {
	text := fmt.Sprintf("uid %.4s, finalizers %d", object.GetUID(), len(object.GetFinalizers()))
	if object.GetDeletionTimestamp() != nil {
		text += ", terminating"
	}
	switch object := object.(type) {
	case *v1alpha1.IPAddress:
		text += fmt.Sprintf(", %s, %s, %s", object.Spec.ClassName, object.Spec.ReclaimPolicy, object.Status.Phase)
		if ref := object.Spec.ClaimRef; ref != nil {
			text += fmt.Sprintf(", points at %s/%s uid %.4s", ref.Namespace, ref.Name, ref.UID)
		}
		if to := object.Status.AssociatedTo; to != nil {
			text += ", announced in " + to.Namespace
		}
	case *v1alpha1.IPAddressClaim:
		text += fmt.Sprintf(", %v, %s %v, owners %d", object.Spec, object.Status.Phase, object.Status.Addresses, len(object.OwnerReferences))
	case *v1alpha1.IPAddressClass:
		text += fmt.Sprintf(", delay %q", object.Spec.ReleaseDelay)
	}
	return text
}
