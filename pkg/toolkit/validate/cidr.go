// Package validate has the checks that providers share for Shoots and their providerConfig. Each returns a
// field.ErrorList, in an order that is the same on every call.
package validate

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// CIDR is a network and the field that it comes from. Only [CIDR.Validate] refuses a malformed or empty one. The other
// checks pass over it, so that one mistake gives one error.
type CIDR struct {
	Path  *field.Path
	Value string
}

// Validate refuses what is not a CIDR, and one that programs read in different ways: with bits set beyond its
// prefix length, with leading zeros, or with an IPv4 address mapped into IPv6.
func (c CIDR) Validate() field.ErrorList {
	return validation.IsValidCIDRForLegacyField(c.Path, c.Value, true, nil)
}

// Contains refuses each of inner that does not lie wholly in c.
func (c CIDR) Contains(inner ...CIDR) field.ErrorList {
	return c.refuse(inner, "must lie within", func(own, other netip.Prefix) bool {
		return !own.Overlaps(other) || other.Bits() < own.Bits()
	})
}

// Excludes refuses each of others that shares an address with c.
func (c CIDR) Excludes(others ...CIDR) field.ErrorList {
	return c.refuse(others, "must not overlap with", netip.Prefix.Overlaps)
}

func (c CIDR) refuse(others []CIDR, rule string, breaks func(own, other netip.Prefix) bool) (errs field.ErrorList) {
	own := c.prefix()
	for _, other := range others {
		if prefix := other.prefix(); own.IsValid() && prefix.IsValid() && breaks(own, prefix) {
			errs = append(errs, field.Invalid(other.Path, other.Value, fmt.Sprintf("%s %s (%s)", rule, c.Path, c.Value)))
		}
	}
	return errs
}

// Disjoint refuses each CIDR that lies in another, and the later of two that are equal.
func Disjoint(cidrs ...CIDR) (errs field.ErrorList) {
	type parsed struct {
		CIDR
		netip.Prefix
	}
	sorted := make([]parsed, 0, len(cidrs))
	for _, c := range cidrs {
		sorted = append(sorted, parsed{c, c.prefix()})
	}
	// Networks nest or are apart, so in this order each one follows the widest that it lies in.
	slices.SortStableFunc(sorted, func(a, b parsed) int { return cmp.Or(a.Addr().Compare(b.Addr()), a.Bits()-b.Bits()) })
	var widest parsed
	for _, next := range sorted {
		if widest.Overlaps(next.Prefix) {
			errs = append(errs, widest.Excludes(next.CIDR)...)
		} else {
			widest = next
		}
	}
	return errs
}

// prefix is not valid for a malformed CIDR.
func (c CIDR) prefix() netip.Prefix {
	prefix, _ := netip.ParsePrefix(c.Value)
	return prefix.Masked()
}
