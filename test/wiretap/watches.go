package wiretap

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// stream stands for the watches of one resource.
type stream struct {
	mu sync.Mutex
	// flowing is closed unless the watches are held.
	flowing chan struct{}
	// current ends when the watches that are open now expire.
	current context.Context
	expire  context.CancelFunc
	// tooOld refuses the next watch that resumes where an earlier one stopped.
	tooOld bool
	// holds fire when an event is kept back, and expiries when the client has listed again.
	holds, expiries []*Fault
}

// stream needs the tap's lock.
func (t *Tap) stream(resource string) *stream {
	if t.streams[resource] == nil {
		s := &stream{flowing: make(chan struct{})}
		close(s.flowing)
		s.current, s.expire = context.WithCancel(context.Background())
		t.streams[resource] = s
	}
	return t.streams[resource]
}

func (t *Tap) change(resource string, change func(*stream)) {
	t.mu.Lock()
	s := t.stream(resource)
	t.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s)
}

// Hold keeps a resource's watch events from the client, so that its cache goes stale.
// The spec fails if there is no event to keep back.
func (t *Tap) Hold(resource string) *Fault {
	fault := newFault(func() string { return "Hold kept back no event of " + resource })
	t.change(resource, func(s *stream) {
		s.holds = append(s.holds, fault)
		if !s.held() {
			s.flowing = make(chan struct{})
		}
	})
	return fault
}

// Release delivers what Hold kept back, and all that follows.
func (t *Tap) Release(resource string) { t.change(resource, (*stream).release) }

// Expire drops what Hold kept back, and makes the client list again. It then
// sees how things stand, and not what happened in between. The spec fails if no relist follows.
func (t *Tap) Expire(resource string) *Fault {
	fault := newFault(func() string { return "no relist of " + resource + " followed Expire" })
	t.change(resource, func(s *stream) {
		s.expiries = append(s.expiries, fault)
		s.tooOld = true
		s.expire()
		s.current, s.expire = context.WithCancel(context.Background())
		s.release()
	})
	return fault
}

func (s *stream) held() bool {
	select {
	case <-s.flowing:
		return false
	default:
		return true
	}
}

func (s *stream) release() {
	s.holds = nil
	if s.held() {
		close(s.flowing)
	}
}

func (s *stream) open(e Exchange) (*http.Response, error) {
	s.mu.Lock()
	tooOld, current, expiries := s.tooOld, s.current, s.expiries
	s.tooOld = false
	s.mu.Unlock()
	if tooOld && !e.IsStreamingList() {
		return e.answer(apierrors.NewResourceExpired(errInjected.Error()))
	}
	response, err := e.Send()
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		// The old watch cannot be resumed, so this one either streams a list or follows one.
		fire(expiries)
	}
	ctx, cancel := context.WithCancel(e.original.Context())
	body := &watchBody{stream: s, events: response.Body, current: current, closed: ctx.Done(), cancel: cancel}
	body.detach = context.AfterFunc(current, func() { _ = body.events.Close() }) // Ends a Read that waits for events.
	response.Body = body
	return response, nil
}

// bookmark starts an event in JSON that tells of no change.
var bookmark = []byte(`{"type":"BOOKMARK"`)

type watchBody struct {
	stream  *stream
	events  io.ReadCloser
	current context.Context
	closed  <-chan struct{}
	cancel  context.CancelFunc
	detach  func() bool
}

func (b *watchBody) Read(into []byte) (int, error) {
	n, err := b.events.Read(into)
	b.stream.mu.Lock()
	flowing := b.stream.flowing
	if n > 0 && !bytes.HasPrefix(into[:n], bookmark) {
		fire(b.stream.holds)
	}
	b.stream.mu.Unlock()
	select {
	case <-flowing:
	case <-b.current.Done():
	case <-b.closed:
		return 0, io.EOF
	}
	if b.current.Err() != nil {
		return 0, io.EOF
	}
	return n, err
}

func (b *watchBody) Close() error {
	b.detach()
	b.cancel()
	return b.events.Close()
}
