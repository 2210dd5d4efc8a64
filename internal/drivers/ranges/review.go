package ranges

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// byOtherUse is an index of Services by their externalIPs, and of Nodes by their addresses.
const byOtherUse = "otherUse"

// otherUser is a Node or a Service that uses an IP without a claim.
type otherUser struct {
	// namespace is empty for a Node.
	namespace, description string
}

// ReviewAddress withholds an address whose IP something else uses, or that was carved from a range which the class no longer has.
func (p *provisioner) ReviewAddress(ctx context.Context, address *v1alpha1.IPAddress, class *v1alpha1.IPAddressClass) (driver.Review, error) {
	users, err := p.otherUsersOf(ctx, address.IP())
	if err != nil {
		return driver.Review{}, err
	}
	review := reviewUse(address, users)
	if !address.IsCarved() {
		return review, nil
	}
	parameters := p.allocator.parametersOf(class)
	// While the class has no ranges in force, the last finding stands.
	withheld := meta.FindStatusCondition(address.Status.Conditions, v1alpha1.ConditionWithheld)
	outside := withheld != nil && withheld.Reason == v1alpha1.ReasonOutsideRanges
	if parameters != nil {
		outside = !parameters.Hosts.Contains(address.IP())
	}
	if outside {
		review.Withheld = driver.Problemf(v1alpha1.ReasonOutsideRanges, "Class %s does not hand out this IP from its ranges, so the address is deleted "+
			"once it has no claim. To keep it in the class, remove its annotation %s.", address.Spec.ClassName, v1alpha1.CarvedAnnotation)
	}
	return review, nil
}

// reviewUse is a pure function. The holder's own use is no clash, but would be one for the next holder.
func reviewUse(address *v1alpha1.IPAddress, users []otherUser) driver.Review {
	if len(users) == 0 || address.Annotations[v1alpha1.AllowInUseAnnotation] == "true" {
		return driver.Review{}
	}
	remedy := fmt.Sprintf(`If that is meant, annotate the address with %s: "true".`, v1alpha1.AllowInUseAnnotation)
	review := driver.Review{Withheld: driver.Problemf(ReasonInUse, "%s, so no new claim gets it. %s", users[0].description, remedy)}
	if address.Spec.ClaimRef == nil || address.Status.Phase == v1alpha1.AddressReleased {
		return review
	}
	if i := slices.IndexFunc(users, func(user otherUser) bool { return user.namespace != address.Spec.ClaimRef.Namespace }); i >= 0 {
		review.Clash = driver.Problemf(ReasonInUse, "%s, and may get traffic that is meant for the claim: take the IP off it. %s",
			users[i].description, remedy)
	}
	return review
}

// otherUsersOf returns them in a lasting order.
func (p *provisioner) otherUsersOf(ctx context.Context, ip netip.Addr) ([]otherUser, error) {
	var nodes corev1.NodeList
	var services corev1.ServiceList
	cache, using := p.handle.Manager.GetClient(), client.MatchingFields{byOtherUse: ip.String()}
	if err := errors.Join(cache.List(ctx, &nodes, using), cache.List(ctx, &services, using)); err != nil {
		return nil, err
	}
	var users []otherUser
	for _, node := range nodes.Items {
		users = append(users, otherUser{description: fmt.Sprintf("Node %s has the address %s", node.Name, ip)})
	}
	for _, service := range services.Items {
		users = append(users, otherUser{service.Namespace, fmt.Sprintf("Service %s/%s has %s in spec.externalIPs", service.Namespace, service.Name, ip)})
	}
	slices.SortFunc(users, func(a, b otherUser) int { return cmp.Compare(a.description, b.description) })
	return users, nil
}

// watchOtherUses keeps the allocator off the IPs that objects of a kind use, and has the addresses of those IPs reviewed.
func watchOtherUses[P client.Object](ctx context.Context, p *provisioner, kind P, ipsOf func(P) []netip.Addr) error {
	err := p.handle.Manager.GetFieldIndexer().IndexField(ctx, kind, byOtherUse, func(object client.Object) []string {
		var texts []string
		for _, ip := range ipsOf(object.(P)) {
			texts = append(texts, ip.String())
		}
		return texts
	})
	if err != nil {
		return err
	}
	return p.watch(ctx, kind, driver.OnChange(func(before, after P) {
		had, has := ipsOf(before), ipsOf(after)
		if slices.Equal(had, has) {
			return
		}
		p.allocator.updateUses(had, has)
		for _, ip := range slices.Concat(had, has) {
			p.handle.WakeAddress(ctx, ip)
		}
	}))
}

func (p *provisioner) wakeCarvedAddresses(ctx context.Context, class string) error {
	addresses, err := p.addressesOf(ctx, class)
	for i := range addresses {
		if addresses[i].IsCarved() {
			p.handle.WakeAddress(ctx, addresses[i].IP())
		}
	}
	return err
}
