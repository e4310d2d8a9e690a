// Package controller is the one reconciler behind every extension kind. [Add] puts it, around an actuator, into a
// controller-runtime manager; package app does that and the rest of a provider's main.
//
// One pass, and where to read it:
//
//	read from the cache    reconciler.go
//	decide                 pass.go, with package operation
//	check the owner        ownership.go
//	accept                 operate.go
//	act                    act.go, call.go
//	record                 operate.go, outcome.go, with packages statusedit and statusupdater
//	release                operate.go
//	plan the next pass     schedule.go
//
// A pass looks only at the present state and at what is remembered of the object (memory.go), never at the event
// that caused it. So a needless pass is harmless, and the watches (watches.go) can wake an object for any change.
package controller
