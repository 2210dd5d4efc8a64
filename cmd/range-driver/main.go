// The range driver carves addresses from a class's ranges, and has MetalLB put them on Services.
package main

import (
	"context"
	"flag"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"sdn.cozystack.io/address-controller/pkg/daemon"
	"sdn.cozystack.io/address-controller/internal/rangedriver"
)

// version is set by the linker.
var version = "unreleased"

func main() {
	namespace := flag.String("metallb-namespace", "metallb-system", "The namespace in which MetalLB reads its pools.")
	daemon.Program{
		Name: rangedriver.Name, Version: version, LeaseName: rangedriver.LeaseName,
		Rights: rangedriver.Rights(), DefaultWorkers: rangedriver.DefaultWorkers,
		Setup: func(ctx context.Context, cluster *rest.Config, options manager.Options, workers int) (manager.Manager, error) {
			if len(validation.IsDNS1123Label(*namespace)) > 0 {
				return nil, fmt.Errorf("--metallb-namespace is %q, which is no namespace's name", *namespace)
			}
			return rangedriver.Setup(ctx, cluster, options, rangedriver.Settings{Workers: workers, MetalLBNamespace: *namespace})
		},
	}.Main()
}
