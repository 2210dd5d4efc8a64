package wiretap

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/onsi/ginkgo/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Match selects requests.
type Match func(Request) bool

// Is matches requests by their String, such as "update ipaddresses/status".
func Is(text string) Match { return func(r Request) bool { return r.String() == text } }

// Named narrows a match to one object.
func (m Match) Named(name string) Match {
	return func(r Request) bool { return m(r) && r.Name == name }
}

// Containing narrows a match by the request's body.
func (m Match) Containing(text string) Match {
	return func(r Request) bool { return m(r) && strings.Contains(r.Body, text) }
}

// Action answers a request.
type Action func(Exchange) (*http.Response, error)

// Rule applies an action to the requests that match.
type Rule struct {
	tap    *Tap
	fault  *Fault
	match  Match
	action Action
	// left is negative if there is no limit.
	left, hits int
}

// Once applies an action to the next request that matches. The spec fails if none does.
func (t *Tap) Once(match Match, action Action) *Rule {
	fault := newFault(t.unmatched(match))
	return t.add(&Rule{tap: t, fault: fault, match: match, action: action, left: 1})
}

// Always applies an action to every request that matches, until End. The spec fails if none does.
func (t *Tap) Always(match Match, action Action) *Rule {
	fault := newFault(t.unmatched(match))
	return t.add(&Rule{tap: t, fault: fault, match: match, action: action, left: -1})
}

func (t *Tap) add(rule *Rule) *Rule {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rules = append(t.rules, rule)
	return rule
}

// unmatched returns the complaint about a rule that is being added now.
func (t *Tap) unmatched(match Match) func() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	earlier := t.requests
	return func() string {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, r := range earlier {
			if !r.IsSentinel() && match(*r) {
				return fmt.Sprintf("the rule met no request, and may have been added too late: %q came before it", r.String())
			}
		}
		return "the rule met no request"
	}
}

// MayNotFire lets the spec pass even if the rule meets no request.
func (r *Rule) MayNotFire() *Rule {
	r.fault.MayNotFire()
	return r
}

// Hits returns how many requests the rule has met.
func (r *Rule) Hits() int {
	r.tap.mu.Lock()
	defer r.tap.mu.Unlock()
	return r.hits
}

// End retires the rule.
func (r *Rule) End() {
	r.tap.mu.Lock()
	defer r.tap.mu.Unlock()
	r.left = 0
}

var errInjected = errors.New("injected by the test")

// Fail answers 500 and sends nothing. The client cannot tell that from a lost reply.
func Fail(e Exchange) (*http.Response, error) {
	return e.answer(apierrors.NewInternalError(errInjected))
}

// Forbid answers 403 and sends nothing.
func Forbid(e Exchange) (*http.Response, error) {
	return e.answer(apierrors.NewForbidden(schema.GroupResource{Resource: e.Resource}, e.Name, errInjected))
}

// LoseReply lets the request take effect, and answers as if it had timed out.
func LoseReply(e Exchange) (*http.Response, error) {
	if err := e.Deliver(); err != nil {
		return nil, err
	}
	return e.answer(apierrors.NewTimeoutError(errInjected.Error(), 0))
}

// After lets something else happen first, such as a racing write. That runs on
// the client's goroutine, so it must share no object with the rest of the spec.
func After(first func()) Action {
	return func(e Exchange) (*http.Response, error) {
		func() {
			defer ginkgo.GinkgoRecover()
			first()
		}()
		return e.Send()
	}
}

// Deliver sends the request even if its client has given up, and drops the reply.
func (e Exchange) Deliver() error {
	e.original = e.original.WithContext(context.WithoutCancel(e.original.Context()))
	response, err := e.Send()
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, response.Body)
	return errors.Join(err, response.Body.Close())
}

func (e Exchange) answer(failure *apierrors.StatusError) (*http.Response, error) {
	status := failure.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	body, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: int(status.Code), Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(body)), Request: e.original,
	}, nil
}
