// Package mock holds typed gomock mocks of the interfaces in package actuator.
//
// The framework finds optional extras by type, so a mock with extras is a struct that embeds several mocks.
package mock
