package app

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestRunShellDoesNotWaitForADriverInTheBackground(t *testing.T) {
	g, fifo := NewWithT(t), filepath.Join(t.TempDir(), "fifo")
	g.Expect(syscall.Mkfifo(fifo, 0o600)).To(Succeed())
	// cat runs until the test has opened the FIFO and closed it.
	defer func() { g.Expect(os.WriteFile(fifo, nil, 0o600)).To(Succeed()) }()
	done := make(chan error, 1)
	go func() { done <- runShell(context.Background(), "cat '"+fifo+"' &") }()
	g.Eventually(done, "10s").Should(Receive(BeNil()))
}
