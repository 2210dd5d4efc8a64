package controller

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// The causes and outcomes of a reclaim.
const (
	causeClaimDeleted   = "claim_deleted"
	causeOwnerException = "owner_exception"
	causeSafetyNet      = "safety_net"
	causeReleaseDelay   = "release_delay"

	outcomeReleased = "released"
	outcomeDeleted  = "deleted"
	outcomeRecycled = "recycled"
)

// activity measures what this manager has done as the leader.
type activity struct {
	bindTimes *prometheus.HistogramVec
	reclaims  *prometheus.CounterVec
}

func newActivity() activity {
	a := activity{
		bindTimes: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: metricPrefix + "bind_duration_seconds", Help: "Time from a claim's creation until it is first Bound.",
			Buckets: []float64{0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600},
		}, []string{"class"}),
		reclaims: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metricPrefix + "reclaims_total", Help: "Addresses that the core has released, deleted or recycled.",
		}, []string{"cause", "outcome"}),
	}
	// A counter that appears at 1 shows no increase.
	for _, labels := range [][]string{
		{causeClaimDeleted, outcomeReleased}, {causeClaimDeleted, outcomeDeleted}, {causeOwnerException, outcomeDeleted},
		{causeSafetyNet, outcomeReleased}, {causeSafetyNet, outcomeDeleted}, {causeReleaseDelay, outcomeRecycled},
	} {
		a.reclaims.WithLabelValues(labels...)
	}
	return a
}

// timeBinds follows the claims' informer from now on, which calls one handler at a time.
func (a activity) timeBinds(ctx context.Context, informers cache.Informers) error {
	informer, err := informers.GetInformer(ctx, &v1alpha1.IPAddressClaim{})
	if err != nil {
		return err
	}
	waitingSince := map[types.UID]time.Time{}
	_, err = informer.AddEventHandler(kube.OnChange(func(before, claim *v1alpha1.IPAddressClaim) {
		if claim == nil {
			delete(waitingSince, before.UID)
			return
		}
		since, waiting := waitingSince[claim.UID]
		switch phase := claim.Status.Phase; {
		case phase == v1alpha1.ClaimBound && waiting:
			a.bindTimes.WithLabelValues(claim.Status.ClassName).Observe(time.Since(since).Seconds())
			delete(waitingSince, claim.UID)
		case !waiting && (phase == "" || phase == v1alpha1.ClaimPending):
			// creationTimestamp has whole seconds, which would swamp a bind of milliseconds.
			waitingSince[claim.UID] = time.Now().Add(-max(time.Since(claim.CreationTimestamp.Time)-time.Second, 0))
		}
	}))
	return err
}
