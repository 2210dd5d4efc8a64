package driver

import (
	"errors"

	"sigs.k8s.io/json"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// DecodeParameters reads a class's spec.parameters into a struct with json tags. It returns a
// Problem for a wrong type or an unknown key. A class without parameters leaves the struct as it is.
func DecodeParameters(class *v1alpha1.IPAddressClass, into any) error {
	if class.Spec.Parameters == nil || len(class.Spec.Parameters.Raw) == 0 {
		return nil
	}
	unknown, err := json.UnmarshalStrict(class.Spec.Parameters.Raw, into)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return Problemf(ReasonInvalidParameters, "spec.parameters: %v.", err)
	}
	return nil
}
