// Package kinds names objects as kubectl does, in arguments and in output.
package kinds

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// Kind is a kind of object that the plugin reads.
type Kind struct {
	GVK schema.GroupVersionKind
	// Spellings are what may stand before the slash of KIND/NAME. The first is the one that completion offers.
	Spellings  []string
	Namespaced bool
}

// The kinds. Each has one value, so pointers can be compared.
var (
	Claim = &Kind{
		GVK: v1alpha1.GroupVersion.WithKind("IPAddressClaim"), Namespaced: true,
		Spellings: []string{"claim", "claims", "ipclaim", "ipaddressclaim", "ipaddressclaims"},
	}
	Address   = &Kind{GVK: v1alpha1.GroupVersion.WithKind("IPAddress"), Spellings: []string{"ipaddr", "address", "ipaddress", "ipaddresses"}}
	Service   = &Kind{GVK: corev1.SchemeGroupVersion.WithKind("Service"), Namespaced: true, Spellings: []string{"service", "services", "svc"}}
	Class     = &Kind{GVK: v1alpha1.GroupVersion.WithKind("IPAddressClass")}
	Namespace = &Kind{GVK: corev1.SchemeGroupVersion.WithKind("Namespace")}
	Node      = &Kind{GVK: corev1.SchemeGroupVersion.WithKind("Node")}
)

// Cut takes the kind off KIND/NAME, in any spelling that kubectl takes or prints.
func (k *Kind) Cut(argument string) (name string, found bool) {
	prefix, name, _ := strings.Cut(strings.TrimSpace(argument), "/")
	prefix = strings.TrimSuffix(strings.ToLower(prefix), "."+k.GVK.Group)
	return name, name != "" && slices.Contains(k.Spellings, prefix)
}

// NameOf names an object so that it can be pasted after "kubectl get".
func NameOf(object client.Object) string {
	switch object.(type) {
	case *v1alpha1.IPAddress:
		return "ipaddr/" + object.GetName()
	case *v1alpha1.IPAddressClass:
		return "ipclass/" + object.GetName()
	case *corev1.Service:
		return "service/" + object.GetName() + " -n " + object.GetNamespace()
	case *corev1.Node:
		return "node/" + object.GetName()
	case *unstructured.Unstructured:
		return strings.ToLower(object.GetObjectKind().GroupVersionKind().Kind) + "/" + object.GetName() + " -n " + object.GetNamespace()
	}
	return "ipclaim/" + object.GetName() + " -n " + object.GetNamespace()
}

// FullNameOf names a class, an address or a claim with our group, for a command that deletes it or
// writes to a claim. Where Metal3 is installed, kubectl takes ipclaim to mean Metal3's kind.
func FullNameOf(object client.Object) string {
	short, name, _ := strings.Cut(NameOf(object), "/")
	resource := map[string]string{"ipclaim": "ipaddressclaims", "ipaddr": "ipaddresses", "ipclass": "ipaddressclasses"}[short]
	return resource + "." + v1alpha1.GroupVersion.Group + "/" + name
}
