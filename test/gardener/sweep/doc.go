// Package sweep holds that "trellis sweep" finds the request which Gardener's library loses.
package sweep
