// Package v1alpha1 holds the kinds of the local.sdn.cozystack.io group, their
// well-known names, and the helpers that the core and drivers must agree on.
//
// +kubebuilder:object:generate=true
// +groupName=local.sdn.cozystack.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion identifies this API.
	GroupVersion = schema.GroupVersion{Group: "local.sdn.cozystack.io", Version: "v1alpha1"}

	// SchemeBuilder registers the kinds of this API.
	SchemeBuilder = runtime.NewSchemeBuilder(addKnownTypes)

	// AddToScheme adds the kinds of this API to a scheme.
	AddToScheme = SchemeBuilder.AddToScheme
)

func addKnownTypes(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&IPAddressClass{}, &IPAddressClassList{},
		&IPAddress{}, &IPAddressList{},
		&IPAddressClaim{}, &IPAddressClaimList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
