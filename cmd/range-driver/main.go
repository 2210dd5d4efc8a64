// The range driver carves addresses from a class's ranges, and has MetalLB put them on Services.
package main

import (
	"flag"

	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
)

// version is set by the linker.
var version = "unreleased"

func main() {
	balancer := &metallb.LoadBalancer{}
	flag.StringVar(&balancer.Namespace, "metallb-namespace", "metallb-system", "The namespace in which MetalLB reads its pools.")
	driver := ranges.NewDriver(balancer)
	driver.Version = version
	driver.Main()
}
