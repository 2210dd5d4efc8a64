// Package wiretap sits between a client and a real API server. It records
// requests, and on demand fails them, loses their replies or stalls watches.
// In a suite that imports it, a spec fails if one of its faults never fires.
package wiretap

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// The resources that the manager watches.
const (
	Addresses = "ipaddresses"
	Claims    = "ipaddressclaims"
	Classes   = "ipaddressclasses"
	Services  = "services"
)

// Sentinel is the name of the harness's own objects. A request about one does not count as firing a rule.
const Sentinel = "sentinel"

var parser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// Request is one request for a resource.
type Request struct {
	Verb, Resource, Subresource, Namespace, Name string
	Query, Body                                  string
	// Status is 0 until a reply has reached the client.
	Status int
}

// IsWrite reports a write to anything but an event or a lease.
func (r Request) IsWrite() bool {
	return r.Resource != "events" && r.Resource != "leases" && !r.IsRead() && r.Verb != "watch"
}

// IsRead reports a get or a list.
func (r Request) IsRead() bool { return r.Verb == "get" || r.Verb == "list" }

// IsStreamingList reports a watch that starts with every object. An informer tries that before a plain list.
func (r Request) IsStreamingList() bool {
	return r.Verb == "watch" && strings.Contains(r.Query, "sendInitialEvents=true")
}

// IsSentinel reports a request about one of the harness's own objects.
func (r Request) IsSentinel() bool { return r.Name == Sentinel || r.Namespace == Sentinel }

// String gives the verb and the resource, as in "update ipaddresses/status".
func (r Request) String() string {
	if r.Subresource != "" {
		return r.Verb + " " + r.Resource + "/" + r.Subresource
	}
	return r.Verb + " " + r.Resource
}

// Tap is safe for concurrent use, and can serve several clients in turn.
type Tap struct {
	mu       sync.Mutex
	requests []*Request
	rules    []*Rule
	streams  map[string]*stream
}

// New returns a tap that lets everything through.
func New() *Tap { return &Tap{streams: map[string]*stream{}} }

// Wrap returns a copy of the config whose requests pass through the tap.
func (t *Tap) Wrap(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(transport.WrapperFunc(func(next http.RoundTripper) http.RoundTripper { return roundTripper{tap: t, next: next} }))
	return config
}

// Requests returns the recorded requests that match, oldest first.
func (t *Tap) Requests(match Match) []Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	var found []Request
	for _, r := range t.requests {
		if match(*r) {
			found = append(found, *r)
		}
	}
	return found
}

// Forget drops the recorded requests.
func (t *Tap) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests = nil
}

type roundTripper struct {
	tap  *Tap
	next http.RoundTripper
}

func (rt roundTripper) RoundTrip(original *http.Request) (*http.Response, error) {
	info, err := parser.NewRequestInfo(original)
	if err != nil || !info.IsResourceRequest {
		return rt.next.RoundTrip(original)
	}
	r := &Request{Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource, Namespace: info.Namespace, Name: info.Name}
	r.Query = original.URL.RawQuery
	if original.Body != nil {
		body, err := io.ReadAll(original.Body)
		if err != nil {
			return nil, err
		}
		r.Body = string(body)
	}
	exchange := Exchange{Request: *r, original: original, next: rt.next}
	response, err := rt.tap.admit(r)(exchange)
	if err == nil {
		rt.tap.mu.Lock()
		defer rt.tap.mu.Unlock()
		r.Status = response.StatusCode
	}
	return response, err
}

// admit records a request, and chooses what happens to it.
func (t *Tap) admit(r *Request) Action {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests = append(t.requests, r)
	if i := slices.IndexFunc(t.rules, func(rule *Rule) bool { return rule.left != 0 && rule.match(*r) }); i >= 0 {
		t.rules[i].left--
		t.rules[i].hits++
		if !r.IsSentinel() {
			t.rules[i].fault.fired.Store(true)
		}
		return t.rules[i].action
	}
	if r.Verb == "watch" {
		return t.stream(r.Resource).open
	}
	return Exchange.Send
}

// Exchange is a request that is about to be sent.
type Exchange struct {
	Request
	original *http.Request
	next     http.RoundTripper
}

// Send passes the request on to the API server.
func (e Exchange) Send() (*http.Response, error) {
	sent := e.original.Clone(e.original.Context())
	if e.original.Body != nil {
		sent.Body = io.NopCloser(bytes.NewBufferString(e.Body))
	}
	return e.next.RoundTrip(sent)
}
