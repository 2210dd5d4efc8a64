package main

import (
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/fixtures"
)

// The limit knows that claim n gets address n. It reads nothing, and writes no message.

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func conditionJSON(kind string, status metav1.ConditionStatus, reason string) string {
	return fmt.Sprintf(`{"type":%q,"status":%q,"reason":%q,"message":"","lastTransitionTime":%q}`, kind, status, reason, time.Now().UTC().Format(time.RFC3339))
}

// offerAtTheLimit leaves an address as the core would.
func (b *bed) offerAtTheLimit(address client.Object) error {
	address.SetFinalizers([]string{v1alpha1.AddressFinalizer})
	if err := b.Client.Create(b.ctx, address); err != nil {
		return err
	}
	return b.Client.Status().Patch(b.ctx, address,
		mergePatch(`{"status":{"phase":"Available","conditions":[%s]}}`, conditionJSON("Bound", metav1.ConditionFalse, "Available")))
}

// bindAtTheLimit sends the four writes that no binder can do without.
func (b *bed) bindAtTheLimit(claim client.Object, n int) error {
	address, bound := fixtures.Address(fixtures.IPv4(n)).Obj, conditionJSON("Bound", metav1.ConditionTrue, "Bound")
	return errors.Join(
		b.binder.Patch(b.ctx, claim, mergePatch(`{"metadata":{"finalizers":[%q],"annotations":{%q:%q}}}`,
			v1alpha1.ClaimFinalizer, v1alpha1.ProvisionerAnnotation, fixtures.Driver(fixtures.Public))),
		b.binder.Patch(b.ctx, address, mergePatch(`{"spec":{"claimRef":{"namespace":%q,"name":%q,"uid":%q}}}`,
			claim.GetNamespace(), claim.GetName(), claim.GetUID())),
		b.binder.Status().Patch(b.ctx, claim, mergePatch(
			`{"status":{"phase":"Bound","className":%q,"addresses":[{"name":%q,"address":%q}],"conditions":[%s,%s]}}`,
			fixtures.Public, address.Name, address.Spec.Address, conditionJSON("ClassResolved", metav1.ConditionTrue, "Resolved"), bound)),
		b.binder.Status().Patch(b.ctx, address, mergePatch(`{"status":{"phase":"Bound","conditions":[%s]}}`, bound)),
	)
}
