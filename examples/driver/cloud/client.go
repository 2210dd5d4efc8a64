// Package cloud stands in for a cloud and its SDK. It knows nothing of Kubernetes.
//
// It is as awkward as real ones are. It picks each IP itself, takes no client token, lists a new
// IP only after a delay, and turns down requests that come too fast.
package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"time"
)

// ListDelay is how long a new IP is missing from List.
const ListDelay = 500 * time.Millisecond

// The errors that a caller may want to tell apart.
var (
	ErrNotFound  = errors.New("no such IP")
	ErrSoldOut   = errors.New("no IP is left")
	ErrThrottled = errors.New("too many requests")
)

var errorsByStatus = map[int]error{
	http.StatusNotFound: ErrNotFound, http.StatusInsufficientStorage: ErrSoldOut, http.StatusTooManyRequests: ErrThrottled,
}

// IP is a reserved IP. No later one gets its ID.
type IP struct {
	ID      string            `json:"id"`
	Address netip.Addr        `json:"address"`
	IPv6    bool              `json:"ipv6"`
	Tags    map[string]string `json:"tags"`
	// Target is what the IP's traffic goes to, or "".
	Target string `json:"target"`
}

// Client calls the cloud at URL.
type Client struct{ URL string }

// Create reserves a new IP at every call.
func (c *Client) Create(ctx context.Context, ipv6 bool, tags map[string]string) (IP, error) {
	var ip IP
	err := c.call(ctx, http.MethodPost, "/ips", IP{IPv6: ipv6, Tags: tags}, &ip)
	return ip, err
}

// List returns the reserved IPs.
func (c *Client) List(ctx context.Context) ([]IP, error) {
	var ips []IP
	err := c.call(ctx, http.MethodGet, "/ips", nil, &ips)
	return ips, err
}

// Route sends an IP's traffic to a target.
func (c *Client) Route(ctx context.Context, id, target string) error {
	return c.call(ctx, http.MethodPut, "/ips/"+id+"/target", target, nil)
}

// Unroute undoes Route, unless the IP has another target by now.
func (c *Client) Unroute(ctx context.Context, id, target string) error {
	return c.call(ctx, http.MethodDelete, "/ips/"+id+"/target", target, nil)
}

// Delete gives an IP back.
func (c *Client) Delete(ctx context.Context, id string) error {
	return c.call(ctx, http.MethodDelete, "/ips/"+id, nil, nil)
}

func (c *Client) call(ctx context.Context, method, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case errorsByStatus[response.StatusCode] != nil:
		return errorsByStatus[response.StatusCode]
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	case out == nil:
		return nil
	}
	return json.Unmarshal(reply, out)
}
