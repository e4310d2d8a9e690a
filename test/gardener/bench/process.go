package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"
)

// contestant names a program in the folder --programs.
type contestant string

const (
	gardener contestant = "gardener"
	trellis  contestant = "trellis"
	floor    contestant = "floor"

	// webhookSuffix names a library's second program.
	webhookSuffix = "-webhook"
)

// process is a running contestant.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	cancel context.CancelFunc
}

var nonWord = regexp.MustCompile(`\W+`)

// start also returns a context that ends, with the reason, if the process does.
func (b *bench) start(ctx context.Context, who contestant, what string, flags []string) (*process, context.Context, error) {
	program, err := exec.LookPath(filepath.Join(b.programs, string(who)))
	if err != nil {
		return nil, nil, fmt.Errorf("%w; run make bench, which builds it", err)
	}
	if who == trellis || who == trellis+webhookSuffix {
		flags = append([]string{"--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0"}, flags...)
		if b.profiles != "" {
			flags = append(flags, "--cpu-profile="+filepath.Join(b.profiles, nonWord.ReplaceAllString(what, "-")+".pprof"))
		}
	}
	if who == floor && b.fullFloor {
		flags = append(flags, "--full")
	}
	logFile, err := os.Create(b.tether.Path("log"))
	if err != nil {
		return nil, nil, err
	}
	defer logFile.Close()
	p := &process{cmd: b.tether.Command(program, flags...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), "KUBECONFIG="+b.seed.Kubeconfig()), logFile
	if err := p.cmd.Start(); err != nil {
		return nil, nil, err
	}
	ctx, p.cancel = context.WithTimeout(ctx, runTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // ProcessState has the result.
		cancel(fmt.Errorf("it ended (%s) after saying: %s", p.cmd.ProcessState, lastLine(logFile.Name())))
	}()
	return p, ctx, nil
}

func lastLine(path string) string {
	content, _ := os.ReadFile(path) // It only adds to an error.
	text := strings.TrimSpace(string(content))
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have ended.
	<-p.exited
	p.cancel()
}

// usage reads /proc, because the peak that getrusage reports can be inherited from the parent.
func (p *process) usage() (cpuSeconds, peakMiB float64, err error) {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return 0, 0, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return 0, 0, err
	}
	status, err := proc.NewStatus()
	return stat.CPUTime(), float64(status.VmHWM) / (1 << 20), err
}

// awaitIdle returns once the process has used next to no CPU for two seconds.
func (p *process) awaitIdle(ctx context.Context) error {
	var before float64
	return wait.PollUntilContextCancel(ctx, 2*time.Second, false, func(context.Context) (bool, error) {
		now, _, err := p.usage()
		idle := before > 0 && now-before < 0.025
		before = now
		return idle, err
	})
}
