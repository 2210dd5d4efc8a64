package driver

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// The functions that map a change to requests drop the errors of lists, which a synced cache gives only when it stops.

// onOurClass maps a change of one of the driver's classes to requests.
func (s *shared) onOurClass(forClass func(ctx context.Context, class string) []ctrl.Request) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, class client.Object) []ctrl.Request {
		if !s.isOurs(class.(*v1alpha1.IPAddressClass)) {
			return nil
		}
		return forClass(ctx, class.GetName())
	})
}

// skipRecounts drops the updates of a class that only count its IPs anew. They come every few seconds while claims come and go.
func skipRecounts() builder.Predicates {
	return builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*v1alpha1.IPAddressClass), e.ObjectNew.(*v1alpha1.IPAddressClass)
		recounted := before.DeepCopy()
		recounted.ResourceVersion, recounted.Status.Capacity = after.ResourceVersion, after.Status.Capacity
		return !before.OffersSame(after) || !equality.Semantic.DeepEqual(recounted, after)
	}})
}

// requestFor returns no request for the zero key.
func requestFor(key types.NamespacedName) []ctrl.Request {
	if key.Name == "" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: key}}
}

func requestsFor[T any, P kube.Pointer[T]](objects []T) []ctrl.Request {
	requests := make([]ctrl.Request, len(objects))
	for i := range objects {
		requests[i].NamespacedName = client.ObjectKeyFromObject(P(&objects[i]))
	}
	return requests
}
