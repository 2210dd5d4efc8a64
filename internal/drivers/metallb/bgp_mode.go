package metallb

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// checkIPv6OverBGP finds out whether MetalLB can do that. It cannot in its native BGP mode, nor beside BFD's echo mode.
// No object tells the mode, but MetalLB's webhook knows it, so this asks that with dry runs.
// If the pool has IPv6 under BGP already, it only asks whether the configuration can be read.
func (lb *LoadBalancer) checkIPv6OverBGP(ctx context.Context, advertisement string, inPlace, allowed bool) (*driver.Problem, error) {
	refusal, err := lb.tryAdvertisement(ctx, map[string]any{})
	switch {
	case refusal != "":
		return driver.Problemf(ranges.ReasonCannotAnnounce, "MetalLB cannot read its present configuration: %s", refusal), nil
	case inPlace:
		return nil, nil // A webhook that is down changes nothing about that.
	case err != nil:
		return nil, err
	}

	// Only the modes that can announce IPv6 take a large community.
	if refusal, err = lb.tryAdvertisement(ctx, map[string]any{"communities": []any{"large:64496:0:0"}}); err != nil {
		return nil, err
	}
	if refusal != "" {
		return cannotAnnounce("BGPAdvertisement %s would announce IPv6, which MetalLB's native BGP mode cannot: "+
			"keep IPv6 ranges and addresses out of this class, have only L2 announce it, or run MetalLB with FRR.", advertisement), nil
	}
	if allowed {
		return nil, nil
	}

	// No mode takes this length, so a pass means that no webhook has looked.
	if refusal, err = lb.tryAdvertisement(ctx, map[string]any{"aggregationLengthV6": int64(129)}); err != nil {
		return nil, err
	}
	if refusal == "" {
		return driver.Problemf(ranges.ReasonCannotAnnounce, "BGPAdvertisement %s would announce IPv6, which stops all speakers in MetalLB's native "+
			"BGP mode. Without MetalLB's webhook the driver cannot tell the mode: if it is FRR, set metallb.allowIPv6OverBGP to true.", advertisement), nil
	}
	return lb.checkNoBFDEcho(ctx, advertisement)
}

// tryAdvertisement returns the webhook's objection to an advertisement of no pool, or "".
func (lb *LoadBalancer) tryAdvertisement(ctx context.Context, spec map[string]any) (refusal string, err error) {
	const name = "address-controller-dry-run"
	object := lb.object(bgpKind, name)
	spec["ipAddressPools"] = []any{name}
	object.Object["spec"] = spec
	err = lb.client.Create(ctx, object, client.DryRunAll)
	// Unlike the API server's own refusals, a webhook's has no details about the object.
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsForbidden(err) && status.ErrStatus.Details == nil {
		return status.ErrStatus.Message, nil
	}
	return "", classify(err)
}

// checkNoBFDEcho does not ask which peers use a profile, because BGPPeers can hold passwords.
func (lb *LoadBalancer) checkNoBFDEcho(ctx context.Context, advertisement string) (*driver.Problem, error) {
	profiles := newList("BFDProfile")
	if err := lb.client.List(ctx, profiles, client.InNamespace(lb.Namespace)); err != nil {
		return nil, err
	}
	for _, profile := range profiles.Items {
		if echo, _, _ := unstructured.NestedBool(profile.Object, "spec", "echoMode"); echo {
			return driver.Problemf(ranges.ReasonCannotAnnounce, "BGPAdvertisement %s would announce IPv6, which stops all speakers if one of its "+
				"peers uses BFDProfile %s, with echoMode. If none does, set metallb.allowIPv6OverBGP to true.", advertisement, profile.GetName()), nil
		}
	}
	return nil, nil
}
