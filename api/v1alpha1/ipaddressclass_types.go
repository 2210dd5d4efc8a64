package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// ReclaimPolicy says what becomes of an address when its claim is deleted.
// +kubebuilder:validation:Enum=Retain;Delete
type ReclaimPolicy string

// The reclaim policies.
const (
	ReclaimRetain ReclaimPolicy = "Retain"
	ReclaimDelete ReclaimPolicy = "Delete"
)

// RebindPolicy says whether a claim that is created again gets its old address back.
// +kubebuilder:validation:Enum=Never;SameNamespace
type RebindPolicy string

// The rebind policies.
const (
	RebindNever         RebindPolicy = "Never"
	RebindSameNamespace RebindPolicy = "SameNamespace"
)

// OwnedClaimPolicy says what becomes of a Retain address when a claim that has a controller owner is deleted.
// +kubebuilder:validation:Enum=Delete;Retain
type OwnedClaimPolicy string

// The policies for owned claims.
const (
	OwnedClaimDelete OwnedClaimPolicy = "Delete"
	OwnedClaimRetain OwnedClaimPolicy = "Retain"
)

// AllowedNamespaces chooses namespaces. One that either field chooses is allowed.
type AllowedNamespaces struct {
	// names are namespaces that are allowed. Written by an admin.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="must be the name of one namespace, such as tenant-a; use matchLabels for a group"
	// +listType=atomic
	// +optional
	Names []string `json:"names,omitempty"`

	// matchLabels allows the namespaces that have all of these labels. Empty, it
	// allows none. Use labels that tenants cannot set. Written by an admin.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	MatchLabels map[string]string `json:"matchLabels,omitempty"`
}

// Allows reports whether a namespace, which has these labels, may draw from the class.
func (c *IPAddressClass) Allows(namespace string, namespaceLabels map[string]string) bool {
	allowed := c.Spec.AllowedNamespaces
	return allowed == nil || slices.Contains(allowed.Names, namespace) ||
		len(allowed.MatchLabels) > 0 && labels.SelectorFromValidatedSet(allowed.MatchLabels).Matches(labels.Set(namespaceLabels))
}

// IPAddressClassSpec configures a class.
type IPAddressClassSpec struct {
	// provisioner names the driver that serves claims of this class, such as
	// example.com/static. The core copies it to each claim's annotation
	// local.sdn.cozystack.io/provisioner. A class of hand-made addresses may
	// name a driver that does not exist. Written by an admin; immutable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",messageExpression="'is immutable: keep ' + oldSelf + ', and create another class for another driver'"
	// +required
	Provisioner string `json:"provisioner"`

	// reclaimPolicy is what the driver copies to each address that it creates:
	// Retain (the default) or Delete. A change does not reach existing
	// addresses, and hand-made addresses do not inherit it. Written by an admin.
	// +kubebuilder:default=Retain
	// +optional
	ReclaimPolicy ReclaimPolicy `json:"reclaimPolicy,omitempty"`

	// releaseDelay is how long an address of this class stays Released before
	// the core makes it Available again, as a Go duration: 30m, 168h, or 0s for
	// at once. Without it, addresses stay Released until an admin acts. A change
	// applies to addresses that are Released already. Written by an admin.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[+]?(0|([0-9.]+(ns|us|µs|μs|ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="must be a duration from 0s to 2562047h in units of h, m or s, such as 30m, or 168h for seven days"
	// +optional
	ReleaseDelay string `json:"releaseDelay,omitempty"`

	// rebindPolicy says what a claim gets that is deleted and created again.
	// With Never (the default) it is a new claim like any other. With
	// SameNamespace it takes back its old address while that is Released, unless
	// the namespace was deleted in between. Written by an admin.
	// +optional
	RebindPolicy RebindPolicy `json:"rebindPolicy,omitempty"`

	// ownedClaimPolicy is for claims with a controller owner, such as
	// auto-claims. With Delete (the default), deleting such a claim deletes its
	// addresses even under the reclaim policy Retain. With Retain, they follow
	// their reclaim policy like any others. Written by an admin.
	// +optional
	OwnedClaimPolicy OwnedClaimPolicy `json:"ownedClaimPolicy,omitempty"`

	// allowedNamespaces reserves the class for some namespaces; {} allows none.
	// Without it, all may use the class. A claim of another namespace stays
	// Pending, and keeps any address that it has. Written by an admin.
	// +optional
	AllowedNamespaces *AllowedNamespaces `json:"allowedNamespaces,omitempty"`

	// parameters configures the driver, which defines its shape. It is stored as
	// given and the core never reads it. Written by an admin.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:Type=object
	// +optional
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`
}

// IPAddressClassStatus is the driver's report on a class.
type IPAddressClassStatus struct {
	// observedGeneration is the generation that the conditions are about, if the
	// driver reports it. Written by the driver.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// loadBalancerClass is the spec.loadBalancerClass that a Service needs in
	// order to use addresses of this class, if any. Written by the driver.
	// +optional
	LoadBalancerClass string `json:"loadBalancerClass,omitempty"`

	// capacity says which families the class has, and how many of its IPs are
	// free. It trails the addresses by a few seconds. Written by the driver, if it
	// can tell.
	// +optional
	Capacity *ClassCapacity `json:"capacity,omitempty"`

	// ranges are the IPs that the class has taken for itself, each as FIRST-LAST.
	// They stay its own while an edit of the class is refused. Written by the
	// driver, if it hands out IPs from ranges.
	// +listType=atomic
	// +optional
	Ranges []string `json:"ranges,omitempty"`

	// conditions holds Accepted, which says whether the driver can work with the
	// parameters, and Ready, which repeats that for tools that wait. Written by
	// the driver.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// IPAddressClass is a pool of addresses and the driver behind it, as a
// StorageClass is for volumes. Admins create classes.
//
// Claims that name no class use the one annotated
// ipaddressclass.local.sdn.cozystack.io/is-default-class: "true". LoadBalancer
// Services that name no claim get one from the class annotated
// ipaddressclass.local.sdn.cozystack.io/is-auto-claim-class: "true". A deleted
// class stays until its last address is gone.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=ipclass,categories=ipam
// +kubebuilder:printcolumn:name="Provisioner",type=string,JSONPath=`.spec.provisioner`
// +kubebuilder:printcolumn:name="Reclaim",type=string,JSONPath=`.spec.reclaimPolicy`
// +kubebuilder:printcolumn:name="Release-Delay",type=string,JSONPath=`.spec.releaseDelay`
// +kubebuilder:printcolumn:name="Default",type=string,JSONPath=`.metadata.annotations.ipaddressclass\.local\.sdn\.cozystack\.io/is-default-class`
// +kubebuilder:printcolumn:name="Auto-Claim",type=string,JSONPath=`.metadata.annotations.ipaddressclass\.local\.sdn\.cozystack\.io/is-auto-claim-class`
// +kubebuilder:printcolumn:name="Accepted",type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].status`
// +kubebuilder:printcolumn:name="Free-IPv4",type=string,JSONPath=`.status.capacity.ipv4.free`
// +kubebuilder:printcolumn:name="Free-IPv6",type=string,JSONPath=`.status.capacity.ipv6.free`
// +kubebuilder:printcolumn:name="Total-IPv4",type=string,JSONPath=`.status.capacity.ipv4.total`,priority=1
// +kubebuilder:printcolumn:name="Total-IPv6",type=string,JSONPath=`.status.capacity.ipv6.total`,priority=1
// +kubebuilder:printcolumn:name="Rebind",type=string,JSONPath=`.spec.rebindPolicy`,priority=1
// +kubebuilder:printcolumn:name="Owned-Claims",type=string,JSONPath=`.spec.ownedClaimPolicy`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type IPAddressClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec configures the class. Written by an admin.
	// +required
	Spec IPAddressClassSpec `json:"spec"`

	// status reports on the class. Written by the driver, never by the core.
	// +optional
	Status IPAddressClassStatus `json:"status,omitzero"`
}

// IPAddressClassList is a list of classes.
// +kubebuilder:object:root=true
type IPAddressClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []IPAddressClass `json:"items"`
}
