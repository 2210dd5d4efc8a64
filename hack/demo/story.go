package main

import (
	"context"
	"fmt"
	"strings"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

// A story has one step a line: "# " is a heading, "$ " a kubectl command to
// show, and "~ " one that waits for the manager and is not shown.
const coreStory = `
# An admin creates a class, and offers four addresses by hand.
$ apply -f config/samples/class.yaml -f config/samples/addresses.yaml
~ wait ipaddr --all --for=jsonpath={.status.phase}=Available
$ get ipclass
$ get ipaddr

# A tenant claims an IP.
$ apply -f config/samples/claim.yaml
$ wait ipclaim web --for=condition=Bound
$ get ipclaim web

# A dual-stack claim gets one address of each family.
$ apply -f config/samples/claim_dual.yaml
~ wait ipclaim mail --for=condition=Bound
$ get ipclaim mail

# A LoadBalancer Service that names no claim gets its own. Putting the IP on the Service is a driver's job.
$ apply -f config/samples/service_auto_claim.yaml
~ wait ipclaim shop --for=create
~ wait ipclaim shop --for=condition=Bound
$ get ipclaim

# The tenant deletes a claim. Its address is Released, and nobody else can get it.
$ delete ipclaim web
$ get ipaddr

# The class holds a released IP back for a week. With three seconds instead, it returns to the pool.
$ patch ipclass public --type=merge -p '{"spec":{"releaseDelay":"3s"}}'
$ wait ipaddr ip-203-0-113-7 --for=jsonpath={.status.phase}=Available
$ get ipaddr
$ events --for ipaddr/ip-203-0-113-7
`

func tell(ctx context.Context, cluster *controlplane.ControlPlane, story string) error {
	for line := range strings.Lines(story) {
		kind, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch kind {
		case "":
			continue
		case "#":
			fmt.Printf("\n\n# %s\n", text)
			continue
		case "$":
			fmt.Printf("\n$ kubectl %s\n", text)
		}
		output, err := cluster.Kubectl(ctx, "", strings.Fields(strings.ReplaceAll(text, "'", ""))...)
		if err != nil {
			return err
		}
		if kind == "$" {
			fmt.Print(output)
		}
	}
	return nil
}
