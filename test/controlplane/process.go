package controlplane

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
)

// Process is a program that runs beside the control plane.
type Process struct {
	// Exited is closed when the program has ended.
	Exited <-chan struct{}
	// LogFile has all that the program prints.
	LogFile string
	command *exec.Cmd
}

// Run starts a program, which Stop ends at the latest. It can reach no cluster
// but by its arguments, or by the KUBECONFIG that RunWithEnv gives it.
func (c *ControlPlane) Run(program string, args ...string) (*Process, error) {
	return c.RunWithEnv(nil, program, args...)
}

// RunWithEnv is Run with NAME=VALUE pairs for the environment.
func (c *ControlPlane) RunWithEnv(env []string, program string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(c.Dir, filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // The program has its own handle.
	command := exec.Command(program, args...)
	command.Env = append([]string{"HOME=" + c.Dir, "KUBECONFIG=" + filepath.Join(c.Dir, "none")}, env...)
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // ExitCode reports how it ended.
		close(exited)
	}()
	process := &Process{Exited: exited, LogFile: log.Name(), command: command}
	c.processes = append(c.processes, process)
	return process, nil
}

// PID returns the program's process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal sends a signal to the program.
func (p *Process) Signal(signal syscall.Signal) error { return p.command.Process.Signal(signal) }

// Kill ends the program at once, if it still runs, and waits for that.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // Fails only if it has ended.
	<-p.Exited
}

// ExitCode waits for the program to end.
func (p *Process) ExitCode() int {
	<-p.Exited
	return p.command.ProcessState.ExitCode()
}

// Log returns what the program has printed so far.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Build compiles a program of this repository, with the race detector if the caller has it.
func (c *ControlPlane) Build(ctx context.Context, pkg, name string) (string, error) {
	return c.BuildIn(ctx, ".", pkg, name)
}

// BuildIn is Build for the module in that folder.
func (c *ControlPlane) BuildIn(ctx context.Context, module, pkg, name string) (string, error) {
	program := filepath.Join(c.Dir, name)
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.CommandContext(ctx, "go", "build", fmt.Sprintf("-race=%t", race), "-o", program, pkg)
	build.Dir = Path(module)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w: %s", pkg, err, output)
	}
	return program, nil
}

// FreeAddress returns a loopback address and port that nothing listens on.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
