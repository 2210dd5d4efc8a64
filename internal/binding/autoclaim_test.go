package binding

import (
	"maps"
	"strings"
	"testing"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/fixtures"
)

// [AUTO-2]
func TestKnownSourceKeys(t *testing.T) {
	for key := range strings.FieldsSeq(`
		metallb.io/loadBalancerIPs metallb.universe.tf/loadBalancerIPs
		metallb.io/address-pool metallb.universe.tf/address-pool
		metallb.io/allow-shared-ip metallb.universe.tf/allow-shared-ip
		lbipam.cilium.io/ips io.cilium/lb-ipam-ips
		lbipam.cilium.io/sharing-key io.cilium/lb-ipam-sharing-key
		kube-vip.io/loadbalancerIPs
		projectcalico.org/loadBalancerIPs projectcalico.org/ipv4pools projectcalico.org/ipv6pools
		purelb.io/addresses purelb.io/service-group purelb.io/allow-shared-ip
		example.com/extra`) {
		keys := KnownSourceKeys("example.com/extra")
		if service := fixtures.Service(tenant, "web").Annotated(key, "x").Obj; keys.Qualifies(service) || keys.Qualifies(keys.Trim(service)) {
			t.Errorf("a Service with %s qualifies", key)
		}
	}
}

// [AUTO-1]
func TestOptOut(t *testing.T) {
	for value, qualifies := range map[string]bool{"false": false, "False": false, "false\n": false, "true": true, "": true} {
		service := fixtures.Service(tenant, "web").Annotated(v1alpha1.ServiceAutoClaimAnnotation, value).Obj
		if got := KnownSourceKeys().Qualifies(service); got != qualifies {
			t.Errorf("with %q: qualifies = %t", value, got)
		}
	}
}

func TestTrimDropsWhatIsNotOurs(t *testing.T) {
	service := fixtures.Service(tenant, "web").Annotated("example.com/large", "text").Annotated(v1alpha1.ServiceClassAnnotation, "private").Obj
	kept := KnownSourceKeys().Trim(service)
	if !maps.Equal(kept.Annotations, map[string]string{v1alpha1.ServiceClassAnnotation: "private"}) || kept.Spec.Ports != nil {
		t.Errorf("kept %+v", kept)
	}
}
