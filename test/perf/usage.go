package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"sdn.cozystack.io/address-controller/test/controlplane"
	"sdn.cozystack.io/address-controller/test/harness"
)

// usage is what our manager has spent so far.
type usage struct {
	cpuSeconds, reconciles, claimPasses, writes, conflicts float64
	// reads include watches that are opened again, and liveReads do not.
	reads, liveReads float64
}

// usage waits until the manager is idle, and reads its metrics.
func (b *bed) usage() usage {
	for last := b.scrape(); ; {
		b.pause(300 * time.Millisecond)
		now := b.scrape()
		if now.reconciles == last.reconciles && now.writes == last.writes {
			now.liveReads = b.liveReads()
			return now
		}
		last = now
	}
}

// costOf returns what the manager spends on some work, for each of count objects.
func (b *bed) costOf(count int, work func()) usage {
	before := b.usage()
	work()
	after, n := b.usage(), float64(count)
	return usage{
		cpuSeconds: (after.cpuSeconds - before.cpuSeconds) / n, reconciles: (after.reconciles - before.reconciles) / n,
		writes: (after.writes - before.writes) / n, reads: (after.reads - before.reads) / n, conflicts: (after.conflicts - before.conflicts) / n,
		liveReads: (after.liveReads - before.liveReads) / n,
	}
}

// liveReads asks the API server, since the client counts a watch as a GET too.
func (b *bed) liveReads() float64 {
	text, err := b.Kubectl(b.ctx, "", "get", "--raw", "/metrics")
	must(err)
	return sumOf(text, `apiserver_request_total\{.*group="local.sdn.cozystack.io".*verb="(?:GET|LIST)".*\}`)
}

func sumOf(metrics, series string) float64 {
	var total float64
	for _, match := range regexp.MustCompile(`(?m)^`+series+` (\S+)$`).FindAllStringSubmatch(metrics, -1) {
		value, err := strconv.ParseFloat(match[1], 64)
		must(err)
		total += value
	}
	return total
}

func (b *bed) scrape() usage {
	var text string
	must(wait.PollUntilContextTimeout(b.ctx, 50*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		var err error
		text, err = harness.Fetch("http://"+b.metricsAddress+"/metrics", "")
		return err == nil, nil // It may not be listening yet.
	}))
	sum := func(series string) float64 { return sumOf(text, series) }
	return usage{
		cpuSeconds:  sum(`process_cpu_seconds_total`),
		reconciles:  sum(`controller_runtime_reconcile_total\{.*\}`),
		claimPasses: sum(`controller_runtime_reconcile_total\{controller="ipaddressclaim".*\}`),
		writes:      sum(`rest_client_requests_total\{.*method="(?:POST|PUT|PATCH|DELETE)".*\}`),
		reads:       sum(`rest_client_requests_total\{.*method="GET".*\}`),
		conflicts:   sum(`rest_client_requests_total\{code="409".*\}`),
	}
}

// peakMiB returns the most resident memory that the controller has had. It needs Linux.
func (b *bed) peakMiB() float64 {
	return numberIn(fmt.Sprintf("/proc/%d/status", b.process.PID()), `VmHWM:\s+(\d+) kB`) / 1024
}

func shippedLimitMiB() float64 {
	return numberIn(controlplane.Path("config/manager/manager.yaml"), `limits:\s+memory: (\d+)Mi`)
}

func numberIn(path, pattern string) float64 {
	number, err := strconv.ParseFloat(textIn(path, pattern), 64)
	must(err)
	return number
}

func textIn(path, pattern string) string {
	content, err := os.ReadFile(path)
	must(err)
	match := regexp.MustCompile(pattern).FindSubmatch(content)
	if match == nil {
		return "unknown"
	}
	return string(match[1])
}
