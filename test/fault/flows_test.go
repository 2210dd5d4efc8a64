package fault

import (
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
)

// flow is one thing that the core does, from a settled start to a settled end.
type flow struct {
	name string
	// given prepares the cluster, and returns what sets the flow off. That must not wait for the manager.
	given func() (trigger func())
	// ends is the outcome in short, as census gives it.
	ends map[string]int
}

func settled(objects ...client.Object) {
	GinkgoHelper()
	k.Create(objects...)
	converge()
}

func creating(objects ...client.Object) func() { return func() { k.Create(objects...) } }

func reclaimOf(builder AddressBuilder, class ClassBuilder) func() {
	claim := Claim(ns, "web").Obj
	settled(class.Obj, builder.Obj)
	settled(claim)
	return func() { k.Delete(claim) }
}

func autoClaimed() *corev1.Service {
	service := Service(ns, "shop").Obj
	settled(Class(Public).AutoClaim().Obj, Address(ip1).Obj)
	settled(service)
	return service
}

var (
	oneBound    = map[string]int{"claims Bound": 1, "addresses Bound": 1}
	oneSpare    = map[string]int{"claims Bound": 1, "addresses Bound": 1, "addresses Available": 1}
	oneReleased = map[string]int{"addresses Released": 1}
	nothingLeft = map[string]int{}
)

var flows = []flow{
	{"a static bind", func() func() {
		settled(Class(Public).Obj, Address(ip1).Obj, Address(ip2).Obj)
		return creating(Claim(ns, "web").Obj)
	}, oneSpare},

	{"a dual bind", func() func() {
		settled(Class(Public).Obj, Address(ip1).Obj, Address(ip2).Obj, Address(ipv6).Obj, Address("2001:db8::2").Obj)
		return creating(Claim(ns, "web").Family(v1alpha1.FamilyDual).Obj)
	}, map[string]int{"claims Bound": 1, "addresses Bound": 2, "addresses Available": 2}},

	{"a driver's provisioning", func() func() {
		settled(Class(Public).Obj)
		return creating(Claim(ns, "web").Obj)
	}, oneBound},

	{"a pre-binding", func() func() {
		claim := Claim(ns, "web").Class("static").Obj
		settled(Class("static").Obj, claim)
		return creating(Address(ip1).Class("static").PreBoundTo(claim).Obj)
	}, oneBound},

	{"reclaim under Retain", func() func() { return reclaimOf(Address(ip1), Class(Public)) }, oneReleased},

	{"reclaim under Delete", func() func() {
		return reclaimOf(Address(ip1).Policy(v1alpha1.ReclaimDelete), Class(Public))
	}, nothingLeft},

	{"the safety net", func() func() {
		gone := Claim(ns, "gone").Obj
		gone.UID = "gone"
		settled(Class(Public).Obj)
		return creating(Address(ip1).BoundTo(gone).Obj, Address(ip2).BoundTo(gone).Policy(v1alpha1.ReclaimDelete).Obj)
	}, oneReleased},

	{"the release delay", func() func() {
		return reclaimOf(Address(ip1), Class(Public).ReleaseDelay("0s"))
	}, map[string]int{"addresses Available": 1}},

	{"a class's deletion", func() func() {
		class, address := Class(Public).Obj, Address(ip1).Obj
		settled(class, address)
		return func() {
			k.Delete(class)
			k.Delete(address)
		}
	}, nothingLeft},

	{"an auto-claim", func() func() {
		settled(Class(Public).AutoClaim().Obj, Address(ip1).Obj, Address(ip2).Obj)
		return creating(Service(ns, "shop").Obj)
	}, oneSpare},

	{"an auto-claim's end", func() func() {
		service := autoClaimed()
		return func() { k.Delete(service) }
	}, nothingLeft},

	{"a detached claim's end", func() func() {
		service, claim := autoClaimed(), Claim(ns, "shop").Obj
		return func() {
			k.Edit(claim, func() { claim.OwnerReferences = nil })
			k.Delete(service, client.PropagationPolicy(metav1.DeletePropagationForeground))
			k.AwaitGone(service)
			k.Delete(claim)
		}
	}, oneReleased},
}

// endState describes every object, less the times and UIDs that differ from run to run.
func endState() string {
	var text strings.Builder
	for _, object := range k.Objects() {
		fmt.Fprintf(&text, "--- %T %s, terminating %t, owners %d, finalizers %v, annotations %v\n", object, object.GetName(),
			object.GetDeletionTimestamp() != nil, len(object.GetOwnerReferences()), object.GetFinalizers(), object.GetAnnotations())
		if _, isService := object.(*corev1.Service); !isService {
			body, err := yaml.Marshal(object)
			k.Must(err)
			_, specAndStatus, _ := strings.Cut(string(body), "\nspec:")
			text.WriteString(varying.ReplaceAllString(specAndStatus, "$1: some"))
		}
	}
	return text.String()
}

var varying = regexp.MustCompile(`(uid|lastTransitionTime): .*`)
