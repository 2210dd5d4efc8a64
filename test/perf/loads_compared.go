package main

import (
	"fmt"
	"time"
)

// scores has one figure for each subject that was measured.
type scores map[*subject]float64

var everyone = []*subject{ours, peer, limit}

func milliseconds(duration time.Duration) float64 { return duration.Seconds() * 1000 }

func (b *bed) bindsPerSecond(count int) float64 {
	rate := float64(count) / b.bindAll(count).Seconds()
	b.say("  %s binds a second", figure(rate))
	return rate
}

func burstLoad(b *bench) {
	const title, count = "2,000 claims at once", 2000
	rates := scores{}
	var cost usage
	for _, s := range everyone {
		b.on(s, 0, title, func(bed *bed) {
			bed.offer(count)
			measure := func() { rates[s] = bed.bindsPerSecond(count) }
			if s == ours {
				cost = bed.costOf(count, measure)
			} else {
				measure()
			}
		})
	}
	if cost.writes < 4 {
		must(fmt.Errorf("the metrics show %g writes a bind, which cannot be", cost.writes))
	}
	b.addRates(title, rates, atLeast(rates[ours]/rates[peer], 1.3, "× peer"), atLeast(rates[ours]/rates[limit], 0.7, "× limit"))
	b.add(title, "writes a bind", scores{ours: cost.writes}, atMost(cost.writes, 5, ""))
	b.add(title, "live reads a bind", scores{ours: cost.liveReads}, atMost(cost.liveReads, 0, ""))
	b.add(title, "conflicts, % of writes", scores{ours: 100 * cost.conflicts / cost.writes}, atMost(100*cost.conflicts/cost.writes, 1, ""))
}

func largeLoad(b *bench) {
	const title, count = "10,000 claims at once", 10000
	rates, memory := scores{}, scores{}
	var restarted func()
	for _, s := range everyone {
		b.on(s, 0, title, func(bed *bed) {
			bed.offer(count)
			rates[s] = bed.bindsPerSecond(count)
			if s != limit {
				memory[s] = bed.peakMiB()
			}
			if s == ours {
				restarted = bed.restart(count)
			}
		})
	}
	b.addRates(title, rates, atLeast(rates[ours]/rates[peer], 2, "× peer"), atLeast(rates[ours]/rates[limit], 0.7, "× limit"))
	b.add(title, "peak MiB", memory, atMost(memory[ours]/memory[peer], 0.5, "× peer"))
	restarted()
}

// restart measures a start with that many bound pairs and one new claim, and returns what reports it.
func (b *bed) restart(pairs int) (report func()) {
	const title = "Restart with 10,000 bound pairs"
	b.offer(1)
	b.process.Kill()
	b.claim(1)
	b.launch()
	start := time.Now()
	b.await(b.claims, "Bound", pairs+1)
	took, done := time.Since(start), b.scrape().claimPasses
	b.awaitBound(pairs + 1)
	share, peak := 100*done/b.usage().claimPasses, b.peakMiB()
	return func() {
		b.add(title, "seconds until a new claim is Bound", scores{ours: took.Seconds()})
		b.add(title, "% of the claims' backlog done by then", scores{ours: share}, atMost(share, 50, ""))
		b.add(title, "peak MiB", scores{ours: peak}, atMost(peak, shippedLimitMiB(), ""))
	}
}

func distantLoad(b *bench) {
	const title, count = "2,000 claims, 10 ms round trip", 2000
	rates := scores{}
	for _, s := range everyone {
		b.on(s, 10*time.Millisecond, title, func(bed *bed) {
			bed.offer(count)
			rates[s] = bed.bindsPerSecond(count)
		})
	}
	b.addRates(title, rates, atLeast(rates[ours]/rates[peer], 4, "× peer"))
}

func singleLoad(b *bench) {
	const title = "One claim at a time"
	times := scores{}
	for _, s := range everyone {
		b.on(s, 0, title, func(bed *bed) { times[s] = milliseconds(bed.singleClaims()) })
	}
	b.add(title, "median ms to Bound", times, atMost(times[ours]/times[peer], 1, "× peer"))
}

func lateSupplyLoad(b *bench) {
	const title, samples = "Supply arrives after its claim", 5
	times := scores{}
	for _, s := range []*subject{ours, peer} {
		b.on(s, 0, title, func(bed *bed) {
			bed.offer(1)
			bed.bindAll(1) // The controller is up.
			times[s] = milliseconds(bed.oneByOne(samples, func() {
				bed.claim(1)
				bed.pause(3 * time.Second)
			}, bed.offerOne))
		})
	}
	b.add(title, "median ms to Bound", times, atLeast(times[peer]/times[ours], 100, "× faster"))
}

// offerOne adds supply that a claim is waiting for.
func (b *bed) offerOne() {
	must(b.Client.Create(b.ctx, b.subject.supply(b.offered)))
	b.offered++
}
