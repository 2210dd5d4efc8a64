package app

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// runShell runs a command with sh. If it fails, the error has its output.
func runShell(ctx context.Context, script string) error {
	// A driver that the command leaves in the background would keep a pipe open, so this is a file.
	output, err := os.CreateTemp("", "conformance-restart-")
	if err != nil {
		return err
	}
	defer func() {
		_ = output.Close()
		_ = os.Remove(output.Name())
	}()
	command := exec.CommandContext(ctx, "sh", "-c", script)
	command.Stdout = output
	command.Stderr = output
	if err := command.Run(); err != nil {
		text, _ := os.ReadFile(output.Name()) // The exit status is worth having without it.
		return fmt.Errorf("%w, with the output %q", err, strings.TrimSpace(string(text)))
	}
	return nil
}
