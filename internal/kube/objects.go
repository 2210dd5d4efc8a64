package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CoreName is the core's name in events and in managedFields.
const CoreName = "address-controller"

// Pointer is a pointer to a kind.
type Pointer[T any] interface {
	*T
	client.Object
}

// Get reads an object, and returns nil if it does not exist.
func Get[T any, P Pointer[T]](ctx context.Context, reader client.Reader, key types.NamespacedName) (P, error) {
	object := P(new(T))
	found, err := GetInto(ctx, reader, key, object)
	if !found {
		return nil, err
	}
	return object, nil
}

// GetInto reads into an object, and reports whether it exists.
func GetInto(ctx context.Context, reader client.Reader, key types.NamespacedName, object client.Object) (bool, error) {
	if key.Name == "" || len(content.IsPathSegmentName(key.Name)) > 0 {
		return false, nil // Nothing can have such a name, and the client would refuse to ask.
	}
	err := reader.Get(ctx, key, object)
	if IsAbsent(err) {
		return false, nil
	}
	return err == nil, err
}

// Patch calls change, and saves what that did to the object's metadata or spec, if anything. The write
// fails if the object has changed since it was read. After a write, the object is the API server's reply.
func Patch(ctx context.Context, writer client.Writer, object client.Object, change func()) error {
	patch, changed := diff(object, change)
	if !changed {
		return nil
	}
	return writer.Patch(ctx, object, patch)
}

// PatchStatus is Patch for the status.
func PatchStatus(ctx context.Context, writer client.StatusClient, object client.Object, change func()) error {
	patch, changed := diff(object, change)
	if !changed {
		return nil
	}
	return writer.Status().Patch(ctx, object, patch)
}

func diff(object client.Object, change func()) (client.Patch, bool) {
	before := object.DeepCopyObject().(client.Object)
	change()
	return CompareAndSwap(before), !equality.Semantic.DeepEqual(before, object)
}

// CompareAndSwap returns a merge patch from before, which fails on any other version of the object.
func CompareAndSwap(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}
