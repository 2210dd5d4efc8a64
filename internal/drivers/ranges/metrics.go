package ranges

import "github.com/prometheus/client_golang/prometheus"

func gauge(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("range_driver_"+name+"_ipaddresses", help, []string{"class", "family"}, nil)
}

var (
	capacityGauge = gauge("capacity", "IPs that an accepted class's ranges can hand out.")
	usedGauge     = gauge("used", "IPs of the ranges that an address records, or a Service or Node uses.")
	freeGauge     = gauge("free", "IPs of the ranges that are left.")
)

// Describe makes the allocator a prometheus.Collector.
func (a *allocator) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- capacityGauge
	descriptions <- usedGauge
	descriptions <- freeGauge
}

// Collect reports the classes that are open.
func (a *allocator) Collect(metrics chan<- prometheus.Metric) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for pool, list := range a.freeLists {
		if len(list.runs) == 0 {
			continue
		}
		capacity, _ := list.size.Float64()
		used := float64(list.used)
		for description, value := range map[*prometheus.Desc]float64{capacityGauge: capacity, usedGauge: used, freeGauge: capacity - used} {
			metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, pool.class, string(pool.family))
		}
	}
}
