package cloud

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const requestsPerSecond = 100

// The cloud's IPs are those for documentation.
var ipv4Range, ipv6Range = netip.MustParsePrefix("198.51.100.0/24"), netip.MustParsePrefix("2001:db8:c::/120")

type record struct {
	IP
	created time.Time
	deleted bool
}

type server struct {
	mu      sync.Mutex
	records []*record
}

// NewServer returns a cloud that keeps its IPs in memory. Beside what Client calls, it has
// GET /ips/ID, and POST /ips/ID/recover to get a deleted IP back while nobody else has it.
func NewServer() http.Handler {
	s, mux, limiter := &server{}, http.NewServeMux(), rate.NewLimiter(requestsPerSecond, requestsPerSecond)
	for pattern, handle := range map[string]func(*http.Request) (reply any, status int){
		"POST /ips": s.create, "GET /ips": s.list, "GET /ips/{id}": s.get, "DELETE /ips/{id}": s.delete,
		"PUT /ips/{id}/target": s.route, "DELETE /ips/{id}/target": s.route, "POST /ips/{id}/recover": s.recover,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if !limiter.Allow() {
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			reply, status := handle(r)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(reply) // It fails only if the client has gone.
		})
	}
	return mux
}

func (s *server) create(r *http.Request) (any, int) {
	var ip IP
	if err := json.NewDecoder(r.Body).Decode(&ip); err != nil {
		return err.Error(), http.StatusBadRequest
	}
	from := ipv4Range
	if ip.IPv6 {
		from = ipv6Range
	}
	for address := from.Addr().Next(); from.Contains(address); address = address.Next() {
		if slices.ContainsFunc(s.records, func(r *record) bool { return r.Address == address && !r.deleted }) {
			continue
		}
		ip.ID, ip.Address = "ip-"+rand.Text()[:10], address
		s.records = slices.DeleteFunc(s.records, func(r *record) bool { return r.Address == address })
		s.records = append(s.records, &record{IP: ip, created: time.Now()})
		return ip, http.StatusOK
	}
	return nil, http.StatusInsufficientStorage
}

func (s *server) list(*http.Request) (any, int) {
	ips := []IP{}
	for _, r := range s.records {
		if !r.deleted && time.Since(r.created) >= ListDelay {
			ips = append(ips, r.IP)
		}
	}
	return ips, http.StatusOK
}

// change edits the IP in a request's path, if it is in that state.
func (s *server) change(request *http.Request, deleted bool, edit func(*record)) (any, int) {
	for _, r := range s.records {
		if r.ID == request.PathValue("id") && r.deleted == deleted {
			edit(r)
			return r.IP, http.StatusOK
		}
	}
	return nil, http.StatusNotFound
}

func (s *server) get(r *http.Request) (any, int) { return s.change(r, false, func(*record) {}) }

func (s *server) delete(r *http.Request) (any, int) {
	return s.change(r, false, func(r *record) { r.deleted, r.Target = true, "" })
}

func (s *server) recover(r *http.Request) (any, int) {
	return s.change(r, true, func(r *record) { r.deleted = false })
}

func (s *server) route(r *http.Request) (any, int) {
	var target string
	if err := json.NewDecoder(r.Body).Decode(&target); err != nil {
		return err.Error(), http.StatusBadRequest
	}
	return s.change(r, false, func(ip *record) {
		if r.Method == http.MethodPut {
			ip.Target = target
		} else if ip.Target == target {
			ip.Target = ""
		}
	})
}
