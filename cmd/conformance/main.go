// Conformance is the conformance suite as a program, for drivers in any language.
package main

import (
	"os"

	"sdn.cozystack.io/address-controller/cmd/conformance/app"
)

func main() {
	os.Exit(app.Main(os.Args[1:], os.Stdout, os.Stderr))
}
