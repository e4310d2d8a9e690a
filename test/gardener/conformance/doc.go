// Package conformance has Gardener's own code drive and judge Trellis extensions, on Gardener's own CRDs.
// "make conformance" runs it, and docs/explanation/gardener.md says what it shows.
package conformance
