package harness

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Fetch gets a loopback URL, and returns the status code and the body. It trusts
// any certificate, since the metrics endpoint signs its own.
func Fetch(url, token string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport, Timeout: Patience}).Do(request)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body), errors.Join(err, response.Body.Close())
}
