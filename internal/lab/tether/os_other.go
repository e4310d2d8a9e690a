//go:build !unix

package tether

import (
	"errors"
	"syscall"
)

// These let importers compile anywhere; New fails with errNotUnix.

var errNotUnix = errors.New("this needs Linux or macOS (on Windows, use WSL)")

func holdPipe(string) (func(), error)      { return nil, errNotUnix }
func writeExecutable(string, string) error { return errNotUnix }
func ownGroup() *syscall.SysProcAttr       { return nil }
func killGroup(int)                        {}
