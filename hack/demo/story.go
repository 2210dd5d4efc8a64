package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

// A story has one step a line: "# " is a heading, "$ " a kubectl command to show,
// "! " one that must be refused, "~ " one that is not shown, and "? " one that is repeated
// unseen until it succeeds.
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

const metalLBStory = `
# An admin gives a class its ranges. The driver makes a pool of them in MetalLB.
$ apply -f config/samples/metallb/class.yaml
$ wait ipclass public --for=condition=Accepted
$ get ipaddresspools -n metallb-system

# A tenant claims an IP, and names the claim on a Service.
$ apply -f config/samples/claim.yaml -f config/samples/metallb/service_blue.yaml
~ wait service blue --for=jsonpath={.status.loadBalancer.ingress}
$ get ipclaim web
$ get service blue

# The Service goes, and the next one has the same IP.
$ delete service blue
$ apply -f config/samples/metallb/service_green.yaml
~ wait service green --for=jsonpath={.status.loadBalancer.ingress}
$ get service green

# Detached, the IP stays reserved.
$ annotate service green local.sdn.cozystack.io/ip-address-claim- local.sdn.cozystack.io/auto-claim=false
? get ipaddr ip-203-0-113-3 -o jsonpath='is{.status.associatedTo}:' | grep is:
$ get service green
$ get ipaddr

# A dual-stack Service gets both IPs of its claim, and a plain one a claim of its own.
$ apply -f config/samples/claim_dual.yaml -f config/samples/metallb/service_dual.yaml
~ wait service mail --for=jsonpath={.status.loadBalancer.ingress}
$ apply -f config/samples/service_auto_claim.yaml
~ wait service shop --for=jsonpath={.status.loadBalancer.ingress}
$ get service mail shop

# A tenant cannot pin the idle IP.
~ create rolebinding tenant --clusterrole=edit --user=tenant
! annotate service green metallb.io/loadBalancerIPs=203.0.113.3 --as=tenant

# If another load balancer hands it out all the same, the address says who has it.
~ create -f - <<<'{"apiVersion":"v1","kind":"Service","metadata":{"name":"thief"},` + thiefSpec + `}'
$ patch service thief --subresource=status -p '{"status":{"loadBalancer":{"ingress":[{"ip":"203.0.113.3"}]}}}'
$ wait ipaddr ip-203-0-113-3 --for=condition=Conflict
$ get ipaddr ip-203-0-113-3 -o jsonpath='{.status.conditions[?(@.type=="Conflict")].message}{"\n"}'
$ delete service thief

# One more claim fills the range. The next waits, until an IP comes free.
~ create -f - < <(sed s/web/fourth/ config/samples/claim.yaml)
~ wait ipclaim fourth --for=condition=Bound
~ create -f - < <(sed s/web/fifth/ config/samples/claim.yaml)
? events --for ipclaim/fifth | grep RangeExhausted
$ events --for ipclaim/fifth
$ delete ipclaim web
$ wait ipclaim fifth --for=condition=Bound
$ get ipclaim
$ ipaddr usage
`

const thiefSpec = `"spec":{"type":"LoadBalancer","loadBalancerClass":"example.com/other","ports":[{"port":443}]}`

func tell(ctx context.Context, cluster *controlplane.ControlPlane, story string) error {
	for line := range strings.Lines(story) {
		kind, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		script := "kubectl " + text
		switch kind {
		case "":
			continue
		case "#":
			fmt.Printf("\n\n# %s\n", text)
			continue
		case "$":
			fmt.Printf("\n$ %s\n", script)
		case "!":
			fmt.Printf("\n$ %s\n", script)
			script = "! " + script
		case "?":
			script = "until " + script + "; do :; done"
		}
		step, cancel := context.WithTimeout(ctx, time.Minute)
		output, err := cluster.Bash(step, controlplane.Path("."), controlplane.Path("bin"), script)
		if cancel(); err != nil {
			return err
		}
		if kind == "$" || kind == "!" {
			fmt.Print(output)
		}
	}
	return nil
}
