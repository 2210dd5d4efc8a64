package main

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"time"
)

// delayTo returns the URL of a loopback relay that adds a round trip to every exchange with a server.
func delayTo(ctx context.Context, server string, roundTrip time.Duration) string {
	target, err := url.Parse(server)
	must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", target.Host)
			if err != nil {
				_ = near.Close() // The client sees the failure.
				continue
			}
			go relay(near, far, roundTrip/2)
			go relay(far, near, roundTrip/2)
		}
	}()
	return "https://" + listener.Addr().String()
}

// relay delays each piece without holding up the next, as a long wire does.
func relay(from, to net.Conn, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	wire := make(chan piece, 4096)
	go func() {
		defer close(wire)
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			wire <- piece{data: bytes.Clone(buffer[:n]), due: time.Now().Add(delay)}
		}
	}()
	for next := range wire {
		<-time.After(time.Until(next.due))
		if _, err := to.Write(next.data); err != nil {
			_ = from.Close() // Ends the reader, and so this loop.
		}
	}
	_ = to.Close()
}
