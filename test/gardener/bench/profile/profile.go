// Package profile lets the benchmark take a CPU profile of a contestant.
package profile

import (
	"os"
	"runtime/pprof"

	"github.com/spf13/pflag"
)

// AddFlag adds --cpu-profile, and returns the function that finishes the file.
func AddFlag(flags *pflag.FlagSet) (stop func()) {
	flags.Func("cpu-profile", "write a CPU profile to this file", func(path string) error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		return pprof.StartCPUProfile(file)
	})
	return pprof.StopCPUProfile
}
