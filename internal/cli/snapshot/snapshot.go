// Package snapshot lists the cluster once for a command, and answers questions about it.
package snapshot

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// Snapshot is the cluster as one command sees it, in the manager's own ledger.
type Snapshot struct {
	*ledger.Ledger
	AllAddresses []v1alpha1.IPAddress
	AllClaims    []v1alpha1.IPAddressClaim
	AllClasses   []v1alpha1.IPAddressClass
	AllServices  []corev1.Service

	// AddressesByIP goes by spec.address, and ServicesByIP by the ingress in a Service's status.
	AddressesByIP map[netip.Addr][]*v1alpha1.IPAddress
	ServicesByIP  map[netip.Addr][]*corev1.Service
	// OtherUsersByIP has the Nodes that have each IP, and the Services that have it in spec.externalIPs.
	OtherUsersByIP map[netip.Addr][]client.Object
	// Forbidden are the kinds that the user may not list in the whole cluster.
	Forbidden []*kinds.Kind

	servicesByKey map[ledger.Key]*corev1.Service
}

// Take lists kinds in the order given, and fails if it may not. It does without Nodes, though. With addresses
// before claims, a claim that is missing for an address is gone, and not just new.
func Take(ctx context.Context, reader client.Reader, wanted ...*kinds.Kind) (*Snapshot, error) {
	return take(ctx, reader, wanted, func(_ client.ObjectList, k *kinds.Kind, refusal error) error {
		if k == kinds.Node {
			return nil
		}
		return refusal
	})
}

// TakeVisible is Take with whatever rights there are. For a namespaced kind it falls back on the namespace.
func TakeVisible(ctx context.Context, reader client.Reader, namespace string, wanted ...*kinds.Kind) (*Snapshot, error) {
	return take(ctx, reader, wanted, func(list client.ObjectList, k *kinds.Kind, _ error) error {
		if !k.Namespaced {
			return nil
		}
		if err := reader.List(ctx, list, client.InNamespace(namespace)); !apierrors.IsForbidden(err) {
			return err
		}
		return fmt.Errorf("you may not list %s objects in namespace %s: name one of yours with -n", k.GVK.Kind, namespace)
	})
}

func take(ctx context.Context, reader client.Reader, wanted []*kinds.Kind,
	ifForbidden func(client.ObjectList, *kinds.Kind, error) error,
) (*Snapshot, error) {
	var (
		addressList   v1alpha1.IPAddressList
		claimList     v1alpha1.IPAddressClaimList
		classList     v1alpha1.IPAddressClassList
		serviceList   corev1.ServiceList
		nodeList      corev1.NodeList
		namespaceList metav1.PartialObjectMetadataList
	)
	namespaceList.SetGroupVersionKind(kinds.Namespace.GVK)
	lists := map[*kinds.Kind]client.ObjectList{
		kinds.Address: &addressList, kinds.Claim: &claimList, kinds.Class: &classList, kinds.Service: &serviceList,
		kinds.Namespace: &namespaceList, kinds.Node: &nodeList,
	}
	s := &Snapshot{Ledger: ledger.New(), AddressesByIP: map[netip.Addr][]*v1alpha1.IPAddress{}, ServicesByIP: map[netip.Addr][]*corev1.Service{}}
	for _, k := range wanted {
		err := reader.List(ctx, lists[k])
		if apierrors.IsForbidden(err) {
			s.Forbidden = append(s.Forbidden, k)
			err = ifForbidden(lists[k], k, err)
		}
		if err != nil {
			return nil, err
		}
	}
	s.AllAddresses, s.AllClaims, s.AllClasses, s.AllServices = addressList.Items, claimList.Items, classList.Items, serviceList.Items
	observe(s.Namespaces, namespaceList.Items)
	observe(s.Classes, s.AllClasses)
	observe(s.Claims, s.AllClaims)
	observe(s.Addresses, s.AllAddresses)
	for i := range s.AllAddresses {
		if ip := s.AllAddresses[i].IP(); ip.IsValid() {
			s.AddressesByIP[ip] = append(s.AddressesByIP[ip], &s.AllAddresses[i])
		}
	}
	s.servicesByKey = make(map[ledger.Key]*corev1.Service, len(s.AllServices))
	for i := range s.AllServices {
		s.servicesByKey[ledger.KeyOf(&s.AllServices[i])] = &s.AllServices[i]
		for _, ip := range IngressIPs(&s.AllServices[i]) {
			s.ServicesByIP[ip] = append(s.ServicesByIP[ip], &s.AllServices[i])
		}
	}
	s.indexOtherUsers(nodeList.Items)
	return s, nil
}

func observe[T any, P interface {
	*T
	ledger.Object
}](table *ledger.Table[P], items []T) {
	for i := range items {
		table.Observe(&items[i])
	}
}

// ListedAll reports whether the user could list a kind in the whole cluster.
func (s *Snapshot) ListedAll(k *kinds.Kind) bool { return !slices.Contains(s.Forbidden, k) }
