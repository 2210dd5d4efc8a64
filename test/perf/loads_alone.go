package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/fixtures"
)

func waitingLoad(b *bench) {
	const title, served = "Addresses one by one, to waiting claims", 300
	costs := map[int]usage{}
	for _, waiting := range []int{1000, 10000} {
		b.on(ours, 0, fmt.Sprintf("%s (%d)", title, waiting), func(bed *bed) {
			bed.claim(waiting)
			bed.await(bed.claims, "Pending", waiting)
			costs[waiting] = bed.costOf(served, func() { bed.oneByOne(served, func() {}, bed.offerOne) })
		})
	}
	few, many := costs[1000], costs[10000]
	b.add(title, "reconciles a bind, 10,000 waiting", scores{ours: many.reconciles}, atMost(many.reconciles/few.reconciles, 1.5, "× at 1,000"))
	b.add(title, "CPU ms a bind, 10,000 waiting", scores{ours: 1000 * many.cpuSeconds}, atMost(many.cpuSeconds/few.cpuSeconds, 1.5, "× at 1,000"))
}

func scalingLoad(b *bench) {
	const provisioned, deleted, autoClaimed = "A driver provisions 2,000", "A namespace with 2,000 claims is deleted", "2,000 Services are auto-claimed"
	costs := map[string][]usage{}
	for _, count := range []int{200, 2000} {
		b.on(ours, 0, fmt.Sprintf("A driver provisions %d, and their namespace is deleted", count), func(bed *bed) {
			bed.offer(1)
			bed.bindAll(1) // The controller is up.
			costs[provisioned] = append(costs[provisioned], bed.costOf(count, func() { bed.provision(count) }))
			must(checkBindings(bed.claims, bed.supply))
			costs[deleted] = append(costs[deleted], bed.costOf(count, func() { bed.deleteTenant(count + 1) }))
		})
		b.on(ours, 0, fmt.Sprintf("%d Services are auto-claimed", count), func(bed *bed) {
			bed.offer(count)
			costs[autoClaimed] = append(costs[autoClaimed], bed.costOf(count, func() {
				must(inParallel(count, func(i int) error {
					return bed.Client.Create(b.ctx, fixtures.Service(tenant, fmt.Sprint("service-", i)).Obj)
				}))
				bed.awaitBound(count)
			}))
		})
	}
	for _, title := range []string{provisioned, autoClaimed, deleted} {
		few, many := costs[title][0], costs[title][1]
		requests := many.writes + many.reads
		b.add(title, "CPU ms an object", scores{ours: 1000 * many.cpuSeconds}, atMost(many.cpuSeconds/few.cpuSeconds, 1.5, "× at 200"))
		b.add(title, "requests an object", scores{ours: requests}, atMost(requests/(few.writes+few.reads), 1.5, "× at 200"))
	}
}

// provision creates claims, and plays their driver.
func (b *bed) provision(count int) {
	stamped, seen := make(chan *v1alpha1.IPAddressClaim, count), sets.New[types.UID]()
	b.claims.notify(func(object client.Object) {
		claim := object.(*v1alpha1.IPAddressClaim)
		if claim.Annotations[v1alpha1.ProvisionerAnnotation] != "" && claim.Status.Phase == v1alpha1.ClaimPending && !seen.Has(claim.UID) {
			seen.Insert(claim.UID)
			stamped <- claim
		}
	})
	defer b.claims.notify(nil)
	var driver errgroup.Group
	driver.Go(func() error {
		return inParallel(count, func(i int) error {
			select {
			case claim := <-stamped:
				return b.Client.Create(b.ctx, fixtures.Address(fixtures.IPv4(b.offered+i)).BoundTo(claim).Obj)
			case <-b.ctx.Done():
				return b.ctx.Err()
			}
		})
	})
	b.bindAll(count)
	must(driver.Wait())
}

func (b *bed) deleteTenant(claims int) {
	_, err := b.RunControllers(b.Kubeconfig, "namespace")
	must(err)
	must(b.Client.Delete(b.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tenant}}))
	b.await(b.claims, "gone", claims)
	b.await(b.supply, "Released", claims)
}

func idleLoad(b *bench) {
	const title, count = "10,000 unrelated Services and 10,000 Released addresses", 10000
	b.on(ours, 0, title, func(bed *bed) {
		bed.singleClaims() // Warms the API server.
		empty := bed.singleClaims()
		notes := strings.Repeat("x", 16<<10)
		must(inParallel(count, func(i int) error {
			gone := fixtures.Claim(tenant, fmt.Sprint("gone-", i)).Obj
			gone.UID = types.UID(gone.Name)
			return errors.Join(
				bed.Client.Create(b.ctx, fixtures.Service(tenant, fmt.Sprint("service-", i)).ClusterIP().Annotated("example.com/notes", notes).Obj),
				bed.Client.Create(b.ctx, fixtures.Address(fixtures.IPv6(i)).BoundTo(gone).Obj))
		}))
		bed.await(bed.supply, "Released", count)

		// The first list is when memory peaks.
		peak := bed.peakMiB()
		bed.process.Kill()
		bed.launch()
		bed.offer(1)
		bed.bindAll(1)
		atRest := bed.costOf(1, func() { bed.pause(30 * time.Second) })
		full := bed.singleClaims()
		peak = max(peak, bed.peakMiB())

		b.add(title, "requests in 30 s at rest", scores{ours: atRest.reads + atRest.writes}, atMost(atRest.reads+atRest.writes, 0, ""))
		b.add(title, "peak MiB", scores{ours: peak}, atMost(peak, shippedLimitMiB(), ""))
		b.add(title, "median ms to bind a new claim", scores{ours: milliseconds(full)}, atMost(full.Seconds()/empty.Seconds(), 1.1, "× when empty"))
	})
}

func fairnessLoad(b *bench) {
	const title, count, other = "One claim behind 2,000 of another namespace", 2000, "other"
	b.on(ours, 0, title, func(bed *bed) {
		bed.addNamespace(other)
		bed.offer(count + 1)
		start := time.Now()
		bed.claim(count)
		asked, ahead := time.Now(), count-bed.claims.count("Bound")
		must(bed.Client.Create(b.ctx, ours.claim(other, "single")))
		bed.awaitBound(count + 1)
		waited := bed.claims.lastBoundIn(other).Sub(asked)
		b.add(title, "claims still waiting when it is made", scores{ours: float64(ahead)})
		b.add(title, "ms to Bound", scores{ours: milliseconds(waited)}, atMost(waited.Seconds()/time.Since(start).Seconds(), 0.1, "× the burst"))
	})
}
