package controller

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

const metricPrefix = "address_controller_"

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(metricPrefix+name, help, labels, nil)
}

var (
	addressesGauge = gauge("ipaddresses", "IPAddress objects by class and phase.", "class", "phase")
	claimsGauge    = gauge("ipaddressclaims", "IPAddressClaim objects by namespace, resolved class and phase.", "namespace", "class", "phase")
	recordedGauge  = gauge("recorded_ipaddresses", "Valid addresses in any phase, twins counted once.", "class", "family")
	freeGauge      = gauge("free_ipaddresses", "Addresses that a claim could have now.", "class", "family")
	heldGauge      = gauge("held_ipaddresses", "Addresses that a namespace's claims hold, or held and left Released.",
		"namespace", "class", "family", "phase")
	rejectedGauge   = gauge("rejected_ipaddresses", "Pending addresses that are invalid, duplicate, surplus or refused.", "class", "reason")
	classTotalGauge = gauge("class_capacity_ipaddresses", "IPs that a class has, as its driver reports.", "class", "family")
	classFreeGauge  = gauge("class_free_ipaddresses", "IPs of a class that a new claim could get, as its driver reports.", "class", "family")
	oldestGauge     = gauge("oldest_waiting_claim_age_seconds", "Age of the oldest Pending claim.", "class")
)

// inventory counts the ledger's objects at each scrape.
type inventory struct{ ledger *ledger.Ledger }

func (inventory) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{
		addressesGauge, claimsGauge, recordedGauge, freeGauge, heldGauge, rejectedGauge, classTotalGauge, classFreeGauge, oldestGauge,
	} {
		descriptions <- description
	}
}

func (i inventory) Collect(metrics chan<- prometheus.Metric) {
	t := tally{}
	i.ledger.Visit(ledger.Visitor{Address: t.address, Claim: t.claim, Class: t.class})
	for s, value := range t {
		metrics <- prometheus.MustNewConstMetric(s.gauge, prometheus.GaugeValue, value, s.labels[:s.labelCount]...)
	}
}

// series has an array for its labels, so that it can be a map's key.
type series struct {
	gauge      *prometheus.Desc
	labels     [4]string
	labelCount int
}

func seriesOf(gauge *prometheus.Desc, labels ...string) series {
	s := series{gauge: gauge}
	s.labelCount = copy(s.labels[:], labels)
	return s
}

type tally map[series]float64

func (t tally) address(address *v1alpha1.IPAddress, free bool, rejected binding.RejectReason) {
	class, family, phase := address.Spec.ClassName, string(address.Family()), cmp.Or(address.Status.Phase, v1alpha1.AddressPending)
	t[seriesOf(addressesGauge, class, string(phase))]++
	if rejected != "" {
		t[seriesOf(rejectedGauge, class, string(rejected))]++
	}
	if family == "" || rejected == binding.RejectDuplicate {
		return
	}
	t[seriesOf(recordedGauge, class, family)]++
	// An empty pool must show as 0, or no alert could fire on it.
	t[seriesOf(freeGauge, class, family)] += 0
	if free {
		t[seriesOf(freeGauge, class, family)]++
	}
	if namespace := binding.BilledTo(address); namespace != "" {
		t[seriesOf(heldGauge, namespace, class, family, string(phase))]++
	}
}

func (t tally) claim(claim *v1alpha1.IPAddressClaim) {
	phase := cmp.Or(claim.Status.Phase, v1alpha1.ClaimPending)
	t[seriesOf(claimsGauge, claim.Namespace, claim.Status.ClassName, string(phase))]++
	if phase == v1alpha1.ClaimPending && claim.DeletionTimestamp == nil {
		oldest := seriesOf(oldestGauge, claim.Status.ClassName)
		t[oldest] = max(t[oldest], time.Since(claim.CreationTimestamp.Time).Seconds())
	}
}

func (t tally) class(class *v1alpha1.IPAddressClass) {
	for _, family := range v1alpha1.FamilyDual.Expand() {
		if total, free, known := class.Status.Capacity.Of(family).Counts(); known {
			t[seriesOf(classTotalGauge, class.Name, string(family))], _ = total.Float64()
			t[seriesOf(classFreeGauge, class.Name, string(family))], _ = free.Float64()
		}
	}
}
