package fault

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
)

// party is what one kind of user may do, by name.
type party map[string]func(*world)

var tenant = party{
	"claim": func(w *world) {
		claim := w.claim().Obj
		claim.Spec = w.claimSpec()
		w.create(claim)
	},
	"claim plainly": func(w *world) { w.create(w.claim().Obj) },
	"edit a claim": func(w *world) {
		claim, spec := w.claim().Obj, w.claimSpec()
		w.edit(claim, func() { claim.Spec = spec })
	},
	"delete a claim":   func(w *world) { w.delete(w.claim().Obj) },
	"create a Service": func(w *world) { w.create(w.service().Obj) },
	"delete a Service": func(w *world) {
		w.delete(w.service().Obj, client.PropagationPolicy(
			pick(w, "cascade", metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan)))
	},
	"detach": func(w *world) {
		claim := w.claim().Obj
		w.edit(claim, func() { claim.OwnerReferences = nil })
	},
}

var supplier = party{
	"offer plainly": func(w *world) { w.create(w.address().Obj) },
	"offer":         func(w *world) { w.create(w.address().Class(w.class().Obj.Name).Policy(w.policy()).Obj) },
}

var driver = party{
	"provision": func(w *world) {
		claim, address := w.claim().Obj, w.address().Policy(w.policy())
		point := []func(*v1alpha1.IPAddressClaim) AddressBuilder{address.BoundTo, address.PreBoundTo}[pick(w, "byName", 0, 0, 1)]
		if pick(w, "teardown", false, true) {
			address.Finalizer(theirFinalizer)
		}
		if k.Load(claim) == nil {
			w.create(point(claim).Class(cmp.Or(claim.Status.ClassName, Public)).Obj)
		}
	},
	"tear down": func(w *world) {
		address := w.address().Obj
		w.edit(address, func() { controllerutil.RemoveFinalizer(address, theirFinalizer) })
	},
	"report trouble": func(w *world) {
		address, phase := w.address().Obj, pick(w, "phase", v1alpha1.AddressConflict, v1alpha1.AddressLost)
		w.editStatus(address, func() {
			address.Status.Phase = phase
			meta.SetStatusCondition(&address.Status.Conditions, metav1.Condition{Type: "Probed", Status: metav1.ConditionFalse, Reason: string(phase)})
		})
	},
	"clear trouble": func(w *world) {
		phase := pick(w, "phase", v1alpha1.AddressBound, v1alpha1.AddressAvailable, v1alpha1.AddressReleased, v1alpha1.AddressPending)
		for _, address := range []*v1alpha1.IPAddress{w.address().Obj, w.address().Obj} {
			if k.Load(address) == nil && (address.Status.Phase == v1alpha1.AddressConflict || address.Status.Phase == v1alpha1.AddressLost) {
				w.editStatus(address, func() { address.Status.Phase = phase })
				return
			}
		}
	},
	"announce or withdraw": func(w *world) {
		address, namespace, withdraw := w.address(), w.namespace(), pick(w, "withdraw", true, true, false)
		w.editStatus(address.Obj, func() {
			if address.AnnouncedIn(namespace); withdraw {
				address.Obj.Status.AssociatedTo = nil
			}
		})
	},
}

var admin = party{
	"clear a claimRef": func(w *world) {
		address := w.address().Obj
		w.edit(address, func() { address.Spec.ClaimRef = nil })
	},
	"point an address elsewhere": func(w *world) {
		address, claim := w.address(), w.claim().Obj
		if k.Load(claim) == nil {
			w.edit(address.Obj, func() { address.PreBoundTo(claim) })
		}
	},
	"delete an address": func(w *world) { w.delete(w.address().Obj) },
	"force off": func(w *world) {
		object := []client.Object{w.address().Obj, w.claim().Obj}[pick(w, "kind", 0, 1)]
		w.did(k.Load(object))
		k.ForceDelete(object)
	},
	"hold or unhold": func(w *world) {
		address, value := w.address(), pick(w, "held", "true", "false")
		w.edit(address.Obj, func() { address.Held(value) })
	},
	"change a policy": func(w *world) {
		address, policy := w.address(), w.policy()
		w.edit(address.Obj, func() { address.Policy(policy) })
	},
	"let two hours pass": func(w *world) {
		address := w.address().Obj
		w.editStatus(address, func() {
			for i := range address.Status.Conditions {
				since := &address.Status.Conditions[i].LastTransitionTime
				since.Time = since.Add(-2 * time.Hour)
			}
		})
	},
	"set up a class": func(w *world) {
		class, delay, marked := w.class(), pick(w, "delay", "", "0s", "1h"), pick(w, "marked", "true", "true", "false")
		configure := func() { class.ReleaseDelay(delay).Annotated(v1alpha1.DefaultClassAnnotation, marked) }
		if k.Load(class.Obj) == nil {
			w.edit(class.Obj, configure)
			return
		}
		configure()
		w.create(class.AutoClaim().Obj)
	},
	"delete a class": func(w *world) {
		class := Class(pick(w, "class", "other", "other", Public)).Obj
		if pick(w, "force", false, true) {
			w.did(k.Load(class))
			k.ForceDelete(class)
			return
		}
		w.delete(class)
	},
}

// gitOps sends what its repository has, and knows nothing of what controllers have added.
var gitOps = party{
	"re-apply an address": func(w *world) {
		address, claim := w.address(), w.claim().Obj
		if pick(w, "preBound", false, true) {
			address.PreBoundTo(claim)
		}
		w.apply(address.Obj)
	},
	"re-apply a claim": func(w *world) { w.apply(w.claim().Obj) },
	"replace an address": func(w *world) {
		address, preBound := w.address().Obj, pick(w, "preBound", true, false)
		w.edit(address, func() {
			address.Finalizers, address.Annotations = nil, nil
			if ref := address.Spec.ClaimRef; ref != nil && preBound {
				ref.UID = ""
			} else {
				address.Spec.ClaimRef = nil
			}
		})
	},
	"replace a claim": func(w *world) {
		claim := w.claim().Obj
		w.edit(claim, func() { claim.Finalizers, claim.Annotations = nil, nil })
	},
	"replace a Service": func(w *world) {
		service := w.service().Obj
		w.edit(service, func() { service.Annotations = nil })
	},
}

func (w *world) apply(object client.Object) {
	kind, err := k.Client.GroupVersionKindFor(object)
	k.Must(err)
	object.GetObjectKind().SetGroupVersionKind(kind)
	manifest, err := json.Marshal(object)
	k.Must(err)
	w.did(k.Client.Patch(context.Background(), object, client.RawPatch(types.ApplyPatchType, manifest),
		client.FieldOwner("gitops"), client.ForceOwnership))
}
