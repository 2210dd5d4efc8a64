package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// explanation follows the links between Services, claims, classes and addresses.
type explanation struct {
	Objects  []state  `json:"objects"`
	Findings findings `json:"findings"`
	Unseen   []string `json:"unseen"`

	*snapshot `json:"-"`
	visited   sets.Set[string]
	// lastWarning returns the note of an object's latest Warning, or "".
	lastWarning func(client.Object) string
}

type state struct {
	Object string `json:"object"`
	State  string `json:"state"`
}

func (p *plugin) explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain (claim/NAME | service/NAME | IP)",
		Short: "Say who holds what, what is stuck, and what would fix it",
		Long: `Follow the links between Service, claim, class and address. Say who holds what, what is awaited
or stuck, and which command would fix it. With a tenant's rights, say what could not be seen.`,
		Example: `  kubectl ipaddr explain claim/web -n shop
  kubectl ipaddr explain service/web -n shop
  kubectl ipaddr explain 203.0.113.7`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: p.complete(claims, services),
		RunE:              p.action(func(ctx context.Context, args []string) error { return p.explain(ctx, args[0]) }),
	}
	command.Flags().BoolVarP(&p.allNamespaces, "all-namespaces", "A", false, "Look for a claim or Service of that name in every namespace.")
	return command
}

func (p *plugin) explain(ctx context.Context, argument string) error {
	s, err := p.glimpse(ctx, services, addresses, claims, classes, namespaces)
	if err != nil {
		return err
	}
	x := &explanation{snapshot: s, visited: sets.New[string](), Findings: findings{}, Unseen: []string{}}
	x.lastWarning = func(object client.Object) string { return p.lastWarning(ctx, object) }
	for _, k := range s.unseen {
		if k.namespaced {
			x.Unseen = append(x.Unseen, k.gvk.Kind+" objects outside namespace "+p.namespace)
		} else if k != namespaces {
			x.Unseen = append(x.Unseen, k.gvk.Kind+" objects")
		}
	}
	unseen := strings.Join(x.Unseen, ", ")
	switch err := p.startFrom(x, argument); {
	case err != nil:
		return err
	case len(x.Objects) == 0 && unseen != "":
		return fmt.Errorf("found no %s in namespace %s, and may not see %s", argument, p.namespace, unseen)
	case len(x.Objects) == 0:
		return fmt.Errorf("found no %s, looking from namespace %s", argument, p.namespace)
	}
	return p.print(x, func() {
		for _, object := range x.Objects {
			p.say("%s", object.Object)
			p.say("  %s", object.State)
		}
		if p.say(""); len(x.Findings) == 0 {
			p.say("Nothing waits or is stuck.")
		}
		p.printFindings(x.Findings)
		if unseen != "" {
			p.say("Not visible with your rights: %s.", unseen)
		}
	})
}

func (p *plugin) startFrom(x *explanation, argument string) error {
	meant := func(k *kind, object client.Object) bool {
		name, found := k.cut(argument)
		return found && object.GetName() == name && (p.allNamespaces || object.GetNamespace() == p.namespace)
	}
	for i := range x.services {
		if meant(services, &x.services[i]) {
			x.visitService(&x.services[i])
		}
	}
	for i := range x.claims {
		if meant(claims, &x.claims[i]) {
			x.visitClaim(&x.claims[i])
		}
	}
	_, isService := services.cut(argument)
	_, isClaim := claims.cut(argument)
	_, isAddress := addresses.cut(argument)
	address, _ := x.address(argument)
	switch ip, err := v1alpha1.ParseIP(strings.TrimSpace(argument)); {
	case err == nil:
		x.visitIP(ip)
	case address != nil:
		x.visitAddress(address)
	case !isService && !isClaim && !isAddress:
		return badUsage("%q is not claim/NAME, service/NAME, ipaddr/NAME or an IP", argument)
	}
	return nil
}

func (p *plugin) lastWarning(ctx context.Context, object client.Object) string {
	var events corev1.EventList
	err := p.client.List(ctx, &events, client.InNamespace(object.GetNamespace()),
		client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "type": corev1.EventTypeWarning})
	if err != nil || len(events.Items) == 0 {
		return "" // Events only add to the story.
	}
	// An event's name ends in the time at which it was first recorded.
	return slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return cmp.Compare(a.Name, b.Name) }).Message
}

// enter describes an object, unless that has been done.
func (x *explanation) enter(object client.Object, sentences ...string) bool {
	if x.visited.Has(nameOf(object)) {
		return false
	}
	x.visited.Insert(nameOf(object))
	if object.GetDeletionTimestamp() != nil {
		sentences = append(sentences, "Is being deleted.")
	}
	x.Objects = append(x.Objects, state{nameOf(object), strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")})
	return true
}

func (x *explanation) visitIP(ip netip.Addr) {
	for _, address := range x.recording[ip] {
		x.visitAddress(address)
	}
	for i := range x.claims {
		if slices.ContainsFunc(x.claims[i].Status.Addresses, func(entry v1alpha1.BoundAddress) bool { return entry.Address == ip.String() }) {
			x.visitClaim(&x.claims[i])
		}
	}
	for _, service := range x.showing[ip] {
		x.visitService(service)
	}
}

func (x *explanation) visitService(service *corev1.Service) {
	key, named := claimNamedBy(service)
	names, shows := "Names no claim.", "Shows no IP."
	if named {
		names = fmt.Sprintf("Names claim %.100q.", key.Name)
	}
	if ips := shown(service); len(ips) > 0 {
		shows = "Shows " + strings.ReplaceAll(strings.Trim(fmt.Sprint(ips), "[]"), " ", " and ") + "."
	}
	if !x.enter(service, string(service.Spec.Type)+".", names, shows) {
		return
	}
	claim := x.Claims.Get(key)
	x.Findings.service(x.snapshot, service)
	x.diagnoseService(service, claim)
	if claim != nil {
		x.visitClaim(claim)
	}
	for _, ip := range shown(service) {
		for _, address := range x.recording[ip] {
			x.visitAddress(address)
		}
	}
}

func (x *explanation) visitClaim(claim *v1alpha1.IPAddressClaim) {
	var owned string
	if owner := metav1.GetControllerOf(claim); owner != nil {
		owned = fmt.Sprintf("Goes with %s %s, and its IP too.", owner.Kind, owner.Name)
	}
	if !x.enter(claim, string(cmp.Or(claim.Status.Phase, "New"))+".", message(claim.Status.Conditions, v1alpha1.ConditionBound), owned) {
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
	for i := range x.services {
		if key, _ := claimNamedBy(&x.services[i]); key == ledger.KeyOf(claim) {
			x.visitService(&x.services[i])
		}
	}
}

func (x *explanation) visitClass(name string) {
	class := x.class(name)
	if class == nil {
		return
	}
	delay := "Released addresses wait for an admin."
	if class.Spec.ReleaseDelay != "" {
		delay = "Released addresses return to the pool after " + class.Spec.ReleaseDelay + "."
	}
	if !x.enter(class, fmt.Sprintf("Served by driver %q.", class.Spec.Provisioner), delay) {
		return
	}
	x.Findings.class(x.snapshot, class)
	if meta.IsStatusConditionFalse(class.Status.Conditions, v1alpha1.ConditionAccepted) {
		x.Findings.add("NotAccepted", class, "kubectl edit "+nameOf(class), "%s", message(class.Status.Conditions, v1alpha1.ConditionAccepted))
	}
}

func (x *explanation) visitAddress(address *v1alpha1.IPAddress) {
	attached, held := "Attached to nothing.", ""
	if to := address.Status.AssociatedTo; to != nil {
		attached = fmt.Sprintf("Attached to %s %s/%s.", to.Kind, to.Namespace, to.Name)
	}
	if binding.ExemptFromReleaseDelay(address) {
		held = "On hold."
	}
	if !x.enter(address, string(cmp.Or(address.Status.Phase, "New"))+".", message(address.Status.Conditions, v1alpha1.ConditionBound),
		attached, held, fmt.Sprintf("Its reclaim policy is %s.", address.Spec.ReclaimPolicy)) {
		return
	}
	if x.saw(claims) && x.saw(classes) {
		x.Findings.address(x.snapshot, address)
	}
	x.diagnoseAddress(address)
	if claim := x.claimOf(address); claim != nil {
		x.visitClaim(claim)
	}
	for i := range x.claims {
		if x.claims[i].Spec.AddressName == address.Name && x.claims[i].Status.Phase != v1alpha1.ClaimBound {
			x.visitClaim(&x.claims[i])
		}
	}
	x.visitClass(address.Spec.ClassName)
	if address.IP().IsValid() {
		x.visitIP(address.IP())
	}
}

func message(conditions []metav1.Condition, kind string) string {
	if found := meta.FindStatusCondition(conditions, kind); found != nil {
		return found.Message
	}
	return ""
}
