package sweep

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/trellis-kit/trellis/internal/lab/tether"
)

// outputPatience is for a child that has left the process group, and keeps the output open.
const outputPatience = 5 * time.Second

// process is one run of the extension.
type process struct {
	tether *tether.Tether
	proxy  io.Closer
	exited chan struct{}
	// state may be read once exited is closed.
	state *os.ProcessState

	// killed says that we have ended it. The life's lock guards it.
	killed bool
	// readyAt is when it first asked for objects of the kind, and lastRead when it last asked for anything. A read takes
	// no lock, since a webhook can make one in the middle of a write.
	readyAt, lastRead moment
}

// moment is a time that is safe for concurrent use.
type moment struct{ at atomic.Pointer[time.Time] }

func (m *moment) mark()       { m.at.Store(new(time.Now())) }
func (m *moment) isSet() bool { return m.at.Load() != nil }

// since must follow a mark.
func (m *moment) since() time.Duration { return time.Since(*m.at.Load()) }

func (p *process) start(command []string, via *proxy, w witness, log io.Writer) (err error) {
	if p.tether, err = tether.New(); err != nil {
		return err
	}
	kubeconfig := p.tether.Path("kubeconfig")
	if p.proxy, err = via.open(w, kubeconfig); err != nil {
		return errors.Join(err, p.tether.Close())
	}
	cmd := p.tether.Command(command[0], command[1:]...)
	cmd.Env, cmd.WaitDelay = environment(kubeconfig), outputPatience
	// What is no file gets a pipe, so Wait also waits for the children of a wrapper such as "go run".
	cmd.Stdout = struct{ io.Writer }{log}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return errors.Join(err, p.proxy.Close(), p.tether.Close())
	}
	p.exited = make(chan struct{})
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // The state says how it ended.
		p.state = cmd.ProcessState
	}()
	return nil
}

// environment leaves out what would lead an extension to the user's own clusters.
func environment(kubeconfig string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasSuffix(name, "KUBECONFIG") || name == "SOURCE_CLUSTER" || name == "KUBERNETES_SERVICE_HOST"
	}), "KUBECONFIG="+kubeconfig)
}

// checkCommand catches a --kubeconfig=$KUBECONFIG that the user's shell has filled in.
func checkCommand(command []string) error {
	for _, word := range command {
		if flag, _, _ := strings.Cut(word, "="); slices.Contains([]string{"--kubeconfig", "-kubeconfig", "--master"}, flag) {
			return fmt.Errorf(`the command's %s would lead it to another cluster than the sweep's; remove it, or write: sh -c 'COMMAND --kubeconfig="$KUBECONFIG"'`, flag)
		}
	}
	return nil
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// kill returns once the process and its children are gone. It may be called again.
func (p *process) kill() {
	p.killed = true
	p.tether.Cut()
	<-p.exited
	_ = p.proxy.Close()
	_ = p.tether.Close() // Only a kubeconfig that leads nowhere could stay.
}
