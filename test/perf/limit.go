package main

import (
	"errors"
	"fmt"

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

func condition(kind string, status metav1.ConditionStatus, reason string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: status, Reason: reason, LastTransitionTime: metav1.Now()}
}

// updateStatus leaves out managedFields, which makes it the cheapest write of a status.
func (b *bed) updateStatus(object client.Object) error {
	object.SetManagedFields(nil)
	return b.binder.Status().Update(b.ctx, object)
}

// offerAtTheLimit leaves an address as the core would.
func (b *bed) offerAtTheLimit(n int) error {
	address := fixtures.Address(fixtures.IPv4(n)).Finalizer(v1alpha1.AddressFinalizer).Obj
	if err := b.Client.Create(b.ctx, address); err != nil {
		return err
	}
	address.Status = v1alpha1.IPAddressStatus{
		Phase: v1alpha1.AddressAvailable, Conditions: []metav1.Condition{condition("Bound", metav1.ConditionFalse, "Available")},
	}
	return b.updateStatus(address)
}

// bindAtTheLimit sends the four writes that no binder can do without.
func (b *bed) bindAtTheLimit(claim *v1alpha1.IPAddressClaim, n int) error {
	address, bound := fixtures.Address(fixtures.IPv4(n)).Obj, condition("Bound", metav1.ConditionTrue, "Bound")
	if err := errors.Join(
		b.binder.Patch(b.ctx, claim, mergePatch(`{"metadata":{"finalizers":[%q],"annotations":{%q:%q}}}`,
			v1alpha1.ClaimFinalizer, v1alpha1.ProvisionerAnnotation, fixtures.Driver(fixtures.Public))),
		b.binder.Patch(b.ctx, address, mergePatch(`{"spec":{"claimRef":{"namespace":%q,"name":%q,"uid":%q}}}`, claim.Namespace, claim.Name, claim.UID)),
	); err != nil {
		return err
	}
	fixtures.ClaimBuilder{Obj: claim}.Listing(address)
	claim.Status.ClassName = fixtures.Public
	claim.Status.Conditions = []metav1.Condition{condition("ClassResolved", metav1.ConditionTrue, "Resolved"), bound}
	address.Status = v1alpha1.IPAddressStatus{Phase: v1alpha1.AddressBound, Conditions: []metav1.Condition{bound}}
	return errors.Join(b.updateStatus(claim), b.updateStatus(address))
}
