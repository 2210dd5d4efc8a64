package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
)

const (
	// parallelism is how many requests the benchmark has in flight.
	parallelism = 16
	tenant      = "tenant"
	// patience is how long the benchmark waits for any progress at all.
	patience = 3 * time.Minute
)

// bed is one subject on a control plane of its own.
type bed struct {
	*bench
	*controlplane.ControlPlane
	subject        *subject
	claims, supply *tracker

	process        *controlplane.Process
	metricsAddress string
	// detour is where the controller finds the API server, if not directly.
	detour string
	// binder is the limit's client.
	binder client.Client
	// offered and claimed count the objects so far, which numbers the next.
	offered, claimed int
}

// on runs a load for one subject, and checks that every Bound claim ends with exactly one address.
func (b *bench) on(s *subject, roundTrip time.Duration, title string, load func(*bed)) {
	b.say("%s: %s", title, s.name)
	cluster, err := controlplane.Start(b.ctx, controlplane.Options{WithoutControllers: true})
	must(err)
	ctx, cancel := context.WithCancel(b.ctx)
	defer func() {
		cancel()
		must(cluster.Stop())
	}()
	bed := &bed{bench: b, ControlPlane: cluster, subject: s}
	if roundTrip > 0 {
		bed.detour = delayTo(ctx, cluster.Config.Host, roundTrip)
	}
	bed.binder, err = controlplane.NewClient(bed.through(cluster.Config))
	must(err)
	bed.binder = client.WithFieldValidation(bed.binder, metav1.FieldValidationIgnore) // As the manager does.
	b.noteSetting(cluster)
	bed.claims, bed.supply = track(ctx, cluster, s.claim("", "")), track(ctx, cluster, s.supply(0))
	bed.addNamespace(tenant)
	must(cluster.Client.Create(ctx, s.class()))
	bed.launch()

	load(bed)
	must(checkBindings(bed.claims, bed.supply))
}

func (b *bed) through(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Host = cmp.Or(b.detour, config.Host)
	return config
}

func (b *bed) launch() {
	if b.subject.launch != nil {
		var err error
		b.process, err = b.subject.launch(b)
		must(err)
	}
}

func (b *bed) addNamespace(name string) {
	must(b.Client.Create(b.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

func inParallel(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// offer adds supply, and waits until it is Available.
func (b *bed) offer(count int) {
	want := b.supply.count("Available") + count
	must(inParallel(count, func(i int) error {
		if b.subject == limit {
			return b.offerAtTheLimit(b.offered + i)
		}
		return b.Client.Create(b.ctx, b.subject.supply(b.offered+i))
	}))
	b.offered += count
	b.await(b.supply, "Available", want)
}

// claim creates claims, and does not wait for a controller.
func (b *bed) claim(count int) {
	must(inParallel(count, func(i int) error {
		claim := b.subject.claim(tenant, fmt.Sprint("claim-", b.claimed+i))
		if err := b.Client.Create(b.ctx, claim); err != nil || b.subject != limit {
			return err
		}
		return b.bindAtTheLimit(claim.(*v1alpha1.IPAddressClaim), b.claimed+i)
	}))
	b.claimed += count
}

// bindAll creates claims at once, and returns how long it takes until they and their supply are Bound.
func (b *bed) bindAll(count int) time.Duration {
	want, start := b.claims.count("Bound")+count, time.Now()
	b.claim(count)
	b.awaitBound(want)
	return time.Since(start)
}

func (b *bed) awaitBound(want int) {
	b.await(b.claims, "Bound", want)
	b.await(b.supply, "Bound", want)
}

// oneByOne returns the median time from the start of an action to one more claim's being Bound.
func (b *bed) oneByOne(samples int, prepare, act func()) time.Duration {
	var times []time.Duration
	for range samples {
		prepare()
		want, start := b.claims.count("Bound")+1, time.Now()
		act()
		b.awaitBound(want)
		times = append(times, b.claims.lastBound().Sub(start))
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// singleClaims returns the median time to bind a claim on its own.
func (b *bed) singleClaims() time.Duration {
	const samples = 200
	b.offer(samples)
	return b.oneByOne(samples, func() {}, func() { b.claim(1) })
}

func (b *bed) await(t *tracker, phase string, want int) {
	progress := time.NewTicker(15 * time.Second)
	defer progress.Stop()
	for stuck := time.NewTimer(patience); t.count(phase) < want; {
		select {
		case <-t.changed:
			stuck.Reset(patience)
		case <-progress.C:
			b.say("  %d of %d %s", t.count(phase), want, phase)
		case <-stuck.C:
			must(fmt.Errorf("stuck at %d of %d %s", t.count(phase), want, phase))
		case <-b.ctx.Done():
			must(b.ctx.Err())
		}
	}
}

// pause lets time pass, where that is what is being measured.
func (b *bed) pause(duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-b.ctx.Done():
		must(b.ctx.Err())
	}
}
