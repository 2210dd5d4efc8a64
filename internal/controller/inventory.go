package controller

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

var (
	addressesGauge = prometheus.NewDesc("address_controller_ipaddresses",
		"IPAddress objects by class and phase.", []string{"class", "phase"}, nil)
	claimsGauge = prometheus.NewDesc("address_controller_ipaddressclaims",
		"IPAddressClaim objects by namespace, resolved class and phase.", []string{"namespace", "class", "phase"}, nil)
)

// inventory counts the ledger's objects at each scrape.
type inventory struct{ ledger *ledger.Ledger }

func (inventory) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- addressesGauge
	descriptions <- claimsGauge
}

func (i inventory) Collect(metrics chan<- prometheus.Metric) {
	addresses, claims := map[[2]string]int{}, map[[3]string]int{}
	i.ledger.Visit(func(address *v1alpha1.IPAddress) {
		addresses[[2]string{address.Spec.ClassName, string(cmp.Or(address.Status.Phase, v1alpha1.AddressPending))}]++
	}, func(claim *v1alpha1.IPAddressClaim) {
		claims[[3]string{claim.Namespace, claim.Status.ClassName, string(cmp.Or(claim.Status.Phase, v1alpha1.ClaimPending))}]++
	})
	for labels, count := range addresses {
		metrics <- prometheus.MustNewConstMetric(addressesGauge, prometheus.GaugeValue, float64(count), labels[:]...)
	}
	for labels, count := range claims {
		metrics <- prometheus.MustNewConstMetric(claimsGauge, prometheus.GaugeValue, float64(count), labels[:]...)
	}
}
