// The runner is cmd/conformance under the path at which it was first released.
package main

import (
	"os"

	"sdn.cozystack.io/address-controller/cmd/conformance/app"
)

func main() {
	os.Exit(app.Main(os.Args[1:], os.Stdout, os.Stderr))
}
