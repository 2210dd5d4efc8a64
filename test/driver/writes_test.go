package driver_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

// A flow sets its scene, and returns what sets it off and what waits for its end.
type flow = func(*instance) (trigger, await func())

var _ = DescribeTable("Every write to the cloud or the API server can fail, lose its reply, or be the last before a crash:", func(f flow) {
	d := startDriver(driver.Settings{})
	Sweep{
		Tap: d.tap, Stop: func() { d.stop() }, Start: d.start,
		Prepare: func() (func(), func() string) {
			trigger, await := f(d)
			return trigger, func() string {
				await()
				core.Settle()
				state := k.DriverState()
				for _, id := range d.ids() {
					state += fmt.Sprintln(id, d.targetOf(id))
				}
				return state
			}
		},
		Clear: func() {
			d.stop()
			k.WipeUntilEmpty()
			d.reset()
			d.start()
			createClass()
		},
	}.Run()
},
	Entry("provisioning", func(*instance) (trigger, await func()) {
		claim := Claim(ns, "web").Obj
		return func() { k.Create(claim) }, func() { k.Await(claim, InPhase(v1alpha1.ClaimBound)) }
	}),
	Entry("moving an IP to a waiting Service", func(d *instance) (trigger, await func()) {
		_, address := claimed("web")
		blue, green := d.attached("blue", "web", address), Service(ns, "green").Using("web").Obj
		k.Create(green)
		return func() { k.Delete(blue) }, func() { k.Await(green, HaveField("Status.LoadBalancer.Ingress", HaveLen(1))) }
	}),
	Entry("tearing down", func(*instance) (trigger, await func()) {
		claim, address := claimed("web")
		return func() { k.Delete(claim) }, func() { k.AwaitGone(address) }
	}),
	Entry("releasing an orphan", func(d *instance) (trigger, await func()) {
		d.stop()
		d.settings.ReleaseOrphansAfter = time.Millisecond
		d.start()
		_, address := claimed("web")
		cluster := d.get(idOf(address)).Cluster
		return func() { d.plant("orphan", cluster) }, func() { Eventually(d.ids).Should(ConsistOf(idOf(address))) }
	}),
	Entry("reporting a loss", func(d *instance) (trigger, await func()) {
		claim, address := claimed("web")
		return func() { d.Lose(idOf(address)) }, func() { k.Await(claim, InPhase(v1alpha1.ClaimLost)) }
	}),
	Entry("clearing a loss", func(d *instance) (trigger, await func()) {
		claim, address := claimed("web")
		restore := d.Lose(idOf(address))
		k.Await(claim, InPhase(v1alpha1.ClaimLost))
		return restore, func() { k.Await(claim, InPhase(v1alpha1.ClaimBound)) }
	}),
)
