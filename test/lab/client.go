//go:build linux

package lab

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

const (
	interval = 10 * time.Millisecond
	// fullRateIPs is how many IPs get a connection at every interval. More of them share that many connections.
	fullRateIPs = 5
	// connectTimeout is under the second after which TCP sends a lost packet again, so that a loss counts.
	connectTimeout = 900 * time.Millisecond
	// settleTime is how long a step goes on once it has its outcome. kube-proxy can lag by a second.
	settleTime = 1500 * time.Millisecond
)

// Answers says who answers at each IP: Blue, Green or Nobody.
type Answers map[string]string

// Client opens a connection to each of its IPs every 10 ms, or less often if it has over five, until the end of the spec.
type Client struct {
	lab      *Lab
	expected Answers

	mu sync.Mutex
	// connections are those that no step has judged yet, in the order of their start.
	connections map[string][]*Connection
}

// Connect starts a client, and waits until the IPs give these answers.
func (l *Lab) Connect(answers Answers) *Client {
	ginkgo.GinkgoHelper()
	c := &Client{lab: l, expected: maps.Clone(answers), connections: map[string][]*Connection{}}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for ip := range answers {
		running.Go(func() { c.keepConnecting(ctx, ip, max(interval, interval*time.Duration(len(answers))/fullRateIPs)) })
	}
	ginkgo.DeferCleanup(func() {
		stop()
		running.Wait()
	})
	c.awaitExpected()
	return c
}

// Step does something that changes or interrupts some IPs, waits for their new answers, and prints and returns
// each IP's traffic. It fails if any other IP is disturbed, or if the old backend answers after the new one.
func (c *Client) Step(name string, changes Answers, action func()) map[string]Traffic {
	ginkgo.GinkgoHelper()
	before := maps.Clone(c.expected)
	for ip, answer := range changes {
		c.lab.Expect(before).To(gomega.HaveKey(ip), "pass each IP to Connect")
		c.expected[ip] = answer
	}
	start := time.Now()
	action()
	traffic := c.awaitExpected()

	ips := slices.Sorted(maps.Keys(traffic))
	for _, ip := range ips {
		seen, old := traffic[ip].Since(start), before[ip]
		report := seen.String()
		if old != Nobody && old != c.expected[ip] {
			report += fmt.Sprintf("; %s answered until %.2f s", old, seen.AnsweredUntil(old).Seconds())
		}
		ginkgo.GinkgoWriter.Printf("%s: %s: %s\n", name, ip, report)
	}
	for _, ip := range ips {
		if after, changed := changes[ip]; changed {
			c.lab.Expect(traffic[ip].CheckChange(before[ip], after)).To(gomega.Succeed(), "%s: %s", name, ip)
		} else {
			c.lab.Expect(traffic[ip].CheckOnly(before[ip])).To(gomega.Succeed(), "%s: %s", name, ip)
		}
		c.checkAnnouncement(ip)
		traffic[ip] = traffic[ip].Since(start)
	}
	return traffic
}

// Undisturbed does something, and fails unless every connection gets the same answer as before.
func (c *Client) Undisturbed(name string, action func()) {
	ginkgo.GinkgoHelper()
	c.Step(name, nil, action)
}

// awaitExpected waits until each IP has given its expected answer for settleTime, and takes the traffic up to then.
func (c *Client) awaitExpected() map[string]Traffic {
	ginkgo.GinkgoHelper()
	start, taken := time.Now(), map[string]Traffic{}
	for ip, answer := range c.expected {
		c.lab.Eventually(func() error {
			taken[ip] = c.finished(ip)
			if taken[ip].Since(start).SteadyFor(answer) < settleTime {
				return fmt.Errorf("%s should be answered by %s, and had: %s", ip, answer, taken[ip])
			}
			return nil
		}).WithPolling(100 * time.Millisecond).Should(gomega.Succeed())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for ip, traffic := range taken {
		c.connections[ip] = c.connections[ip][len(traffic):]
	}
	return taken
}

// finished returns an IP's connections up to the first that is still open.
func (c *Client) finished(ip string) Traffic {
	c.mu.Lock()
	defer c.mu.Unlock()
	var traffic Traffic
	for _, connection := range c.connections[ip] {
		if connection.End.IsZero() {
			break
		}
		traffic = append(traffic, *connection)
	}
	return traffic
}

// checkAnnouncement asks from a host with an empty neighbour cache. The client's own
// cache would keep its connections working long after MetalLB had stopped announcing an IP.
func (c *Client) checkAnnouncement(ip string) {
	ginkgo.GinkgoHelper()
	newcomer := c.lab.newcomer
	newcomer.Shell("ip neighbour flush to " + ip + " nud all")
	c.lab.Expect(ask(newcomer, ip)).To(gomega.Equal(c.expected[ip]), "the answer to a newcomer at %s", ip)
	if c.expected[ip] == Nobody {
		c.lab.Expect(newcomer.Shell("ip neighbour show to "+ip)).NotTo(gomega.ContainSubstring("lladdr"), "a node announces %s", ip)
	}
}

func (c *Client) keepConnecting(ctx context.Context, ip string, every time.Duration) {
	var open sync.WaitGroup
	defer open.Wait()
	for ticks := time.Tick(every); ctx.Err() == nil; <-ticks {
		connection := &Connection{Start: time.Now()}
		c.mu.Lock()
		c.connections[ip] = append(c.connections[ip], connection)
		c.mu.Unlock()
		open.Go(func() {
			defer ginkgo.GinkgoRecover()
			answer := ask(c.lab.client, ip)
			c.mu.Lock()
			defer c.mu.Unlock()
			connection.Answer, connection.End = answer, time.Now()
		})
	}
}

// ask opens one connection, and returns who answered.
func ask(from *Host, ip string) string {
	var connection net.Conn
	var err error
	from.Do(func() { connection, err = net.DialTimeout("tcp", net.JoinHostPort(ip, backendPort), connectTimeout) })
	if err != nil {
		return Nobody
	}
	defer func() { _ = connection.Close() }()
	// Closing with a reset leaves no TIME_WAIT socket for a later connection to collide with.
	_ = connection.(*net.TCPConn).SetLinger(0)
	_ = connection.SetReadDeadline(time.Now().Add(connectTimeout))
	var name string
	if _, err := fmt.Fscanln(connection, &name); err != nil {
		return Nobody
	}
	return name
}
