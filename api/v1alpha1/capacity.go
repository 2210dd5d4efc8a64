package v1alpha1

import (
	"math/big"

	"k8s.io/apimachinery/pkg/api/meta"
)

// ClassCapacity has an entry for each family that a class has.
type ClassCapacity struct {
	// ipv4 is set if the class has IPv4 addresses. Written by the driver.
	// +optional
	IPv4 *FamilyCapacity `json:"ipv4,omitempty"`

	// ipv6 is set if the class has IPv6 addresses. Written by the driver.
	// +optional
	IPv6 *FamilyCapacity `json:"ipv6,omitempty"`
}

// FamilyCapacity counts in decimal strings, since the size of a /64 overflows an integer.
type FamilyCapacity struct {
	// total is how many IPs the class has, in use or not. Written by the driver.
	// +kubebuilder:validation:Pattern=`^(0|[1-9][0-9]*)$`
	// +kubebuilder:validation:MaxLength=39
	// +optional
	Total string `json:"total,omitempty"`

	// free is how many of them a new claim could get. Written by the driver.
	// +kubebuilder:validation:Pattern=`^(0|[1-9][0-9]*)$`
	// +kubebuilder:validation:MaxLength=39
	// +optional
	Free string `json:"free,omitempty"`
}

// Of returns the entry of IPv4 or IPv6, or nil. It takes nil.
func (c *ClassCapacity) Of(family Family) *FamilyCapacity {
	switch {
	case c != nil && family == FamilyIPv4:
		return c.IPv4
	case c != nil && family == FamilyIPv6:
		return c.IPv6
	}
	return nil
}

// Counts returns the two figures, and false if either is missing. It takes nil.
func (c *FamilyCapacity) Counts() (total, free *big.Int, known bool) {
	if c == nil {
		return nil, nil, false
	}
	total, totalKnown := new(big.Int).SetString(c.Total, 10)
	free, freeKnown := new(big.Int).SetString(c.Free, 10)
	return total, free, totalKnown && freeKnown
}

// HasFree reports whether the class says that a new claim would get an IP of that family. It takes nil.
func (c *IPAddressClass) HasFree(family Family) bool {
	if c == nil || c.DeletionTimestamp != nil || meta.IsStatusConditionFalse(c.Status.Conditions, ConditionAccepted) {
		return false
	}
	_, free, known := c.Status.Capacity.Of(family).Counts()
	return known && free.Sign() > 0
}

// OffersSame reports whether two versions of a class have the same families, and a free IP in the same ones.
func (c *IPAddressClass) OffersSame(other *IPAddressClass) bool {
	for _, family := range FamilyDual.Expand() {
		has, otherHas := c.Status.Capacity.Of(family) != nil, other.Status.Capacity.Of(family) != nil
		if has != otherHas || c.HasFree(family) != other.HasFree(family) {
			return false
		}
	}
	return true
}
