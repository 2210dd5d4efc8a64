package daemon

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

// pagingInformer trims each page of a list as it arrives. Where the API server
// cannot stream the first list, a stock informer holds every object whole, several
// times over, so other people's large Services would set our peak memory.
type pagingInformer struct {
	toolscache.SharedIndexInformer
	source toolscache.ListerWatcherWithContext
	trim   toolscache.TransformFunc
}

// NewPagingInformer is the informer that Main gives a manager, as its cache.Options.NewInformer.
func NewPagingInformer(
	source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	i := &pagingInformer{source: toolscache.ToListerWatcherWithContext(source)}
	paged := &toolscache.ListWatch{ListWithContextFunc: i.list, WatchFuncWithContext: i.source.WatchWithContext}
	i.SharedIndexInformer = toolscache.NewSharedIndexInformer(paged, example, resync, indexers)
	return i
}

func (i *pagingInformer) SetTransform(trim toolscache.TransformFunc) error {
	i.trim = trim
	return i.SharedIndexInformer.SetTransform(trim)
}

// list asks for the latest version, since the API server ignores a limit at version 0.
func (i *pagingInformer) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all, _, err := pager.New(i.page).ListWithAlloc(ctx, metav1.ListOptions{})
	return all, err
}

func (i *pagingInformer) page(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	page, err := i.source.ListWithContext(ctx, options)
	if err != nil || i.trim == nil {
		return page, err
	}
	items, err := meta.ExtractList(page)
	if err != nil {
		return nil, err
	}
	for n, item := range items {
		trimmed, err := i.trim(item)
		if err != nil {
			return nil, err
		}
		items[n] = trimmed.(runtime.Object)
	}
	return page, meta.SetList(page, items)
}
