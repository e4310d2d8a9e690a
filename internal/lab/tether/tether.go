// Package tether ties child processes and a temporary folder to the life of this
// process, so that not even kill -9 leaves them behind.
//
// This process holds the only writing end of a named pipe. A shell in each child's
// process group reads it, and kills the group at end of file. Unlike Linux's
// parent-death signal, that also works on macOS, for grandchildren, and for
// programs that a library starts.
package tether

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

const (
	shell = "/bin/sh"

	// Opening the pipe for writing first keeps the open for reading from blocking.
	openLifeline = `exec 3<>"$lifeline" 4<"$lifeline" 3>&-` + "\n"

	launch = openLifeline + `(trap '' HUP INT TERM; read -r _ <&4; kill -s KILL -- -$$) >/dev/null 2>&1 &
exec "$@" 4<&-
`
	// The pause lets the children die before their files go.
	sweep = openLifeline + `read -r _ <&4; sleep 1; rm -rf -- "$1"`
)

// Tether is a temporary folder and the processes that were started through it.
type Tether struct {
	dir     string
	cut     func()
	sweeper *exec.Cmd
	swept   sync.Once
}

// New makes the folder. The caller must call Close.
func New() (*Tether, error) {
	dir, err := makeTempDir()
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder (check TMPDIR): %w", err)
	}
	t := &Tether{dir: dir}
	release, err := holdPipe(t.lifeline())
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot make a named pipe in %s: %w", dir, err), os.RemoveAll(dir))
	}
	t.cut = sync.OnceFunc(release)
	t.sweeper = t.shell(sweep, dir)
	if err := t.sweeper.Start(); err != nil {
		t.cut()
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return t, nil
}

func makeTempDir() (string, error) {
	root, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(root, "trellis-")
}

// Path returns the path of a file in the folder.
func (t *Tether) Path(name string) string { return filepath.Join(t.dir, name) }

// Command is exec.Command for a tethered program. The program gets a process group
// of its own, so a Ctrl-C at the terminal does not reach it.
func (t *Tether) Command(program string, args ...string) *exec.Cmd {
	return t.shell(launch, append([]string{program}, args...)...)
}

// Launcher writes a script that runs the shell code in prelude and then becomes the
// tethered program. It is for libraries that take a path and no command; they must
// start it in a process group of its own.
func (t *Tether) Launcher(program, prelude string) (string, error) {
	path := t.Path("launch-" + filepath.Base(program))
	script := fmt.Sprintf("#!%s\n%s\nset -- %s \"$@\"\n%s", shell, prelude, Quote(program), t.script(launch))
	return path, writeExecutable(path, script)
}

// Cut kills the processes. It does not wait for them.
func (t *Tether) Cut() { t.cut() }

// Close kills the processes and removes the folder. It may be called again.
func (t *Tether) Close() error {
	t.cut()
	err := os.RemoveAll(t.dir)
	t.swept.Do(func() {
		killGroup(t.sweeper.Process.Pid)
		_ = t.sweeper.Wait() // reports the kill
	})
	return err
}

func (t *Tether) lifeline() string { return t.Path("lifeline") }

func (t *Tether) script(code string) string {
	return "lifeline=" + Quote(t.lifeline()) + "\n" + code
}

func (t *Tether) shell(code string, args ...string) *exec.Cmd {
	cmd := exec.Command(shell, append([]string{"-c", t.script(code), "tether"}, args...)...)
	cmd.SysProcAttr = ownGroup()
	return cmd
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// Quote returns the word as a shell must be given it.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
