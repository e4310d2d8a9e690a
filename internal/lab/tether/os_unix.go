//go:build unix

package tether

import (
	"os"
	"syscall"
)

// holdPipe makes a named pipe and keeps it open. It uses a bare descriptor, since
// the garbage collector would close an os.File.
func holdPipe(path string) (release func(), err error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return func() { _ = syscall.Close(fd) }, nil
}

// writeExecutable holds off forks while the file is open: a child that inherited
// the descriptor would make running the file fail with "text file busy".
func writeExecutable(path, text string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), 0o700)
}

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func killGroup(leader int) { _ = syscall.Kill(-leader, syscall.SIGKILL) }
