package kube

import (
	"context"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OnChange adapts a function to an informer. Before an object's creation and after its removal, it gets nil.
func OnChange[P client.Object](changed func(before, after P)) toolscache.ResourceEventHandler {
	var none P
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { changed(none, added.(P)) },
		UpdateFunc: func(before, after any) { changed(before.(P), after.(P)) },
		DeleteFunc: func(deleted any) {
			if tombstone, missed := deleted.(toolscache.DeletedFinalStateUnknown); missed {
				deleted = tombstone.Obj
			}
			if last, known := deleted.(P); known {
				changed(last, none)
			}
		},
	}
}

// Index adds an index to the cache of a kind.
func Index[T any, P Pointer[T]](ctx context.Context, cache client.FieldIndexer, name string, values func(P) []string) error {
	return cache.IndexField(ctx, P(new(T)), name, func(object client.Object) []string { return values(object.(P)) })
}
