// A whole driver, for the stand-in cloud in the folder cloud. docs/drivers.md walks through it.
package main

import (
	"context"
	"errors"
	"flag"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"example.com/driver/cloud"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

func main() {
	b := &backend{}
	flag.StringVar(&b.cloud.URL, "cloud-url", "http://127.0.0.1:8686", "The cloud's API.")
	driver.Driver{
		Name: "cloud.example.com", Provisioner: b, Lister: b, Attacher: b, ConsistencyDelay: cloud.ListDelay,
		Rights: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"services/status"}, Verbs: []string{"patch"}}},
		Setup: func(_ context.Context, handle *driver.Handle) error {
			b.cluster = handle.Manager.GetClient()
			return nil
		},
	}.Main()
}

type backend struct {
	cloud   cloud.Client
	cluster client.Client
}

func (b *backend) ValidateClass(_ context.Context, class *v1alpha1.IPAddressClass) error {
	return driver.DecodeParameters(class, &struct{}{}) // This cloud has nothing to choose.
}

// Allocate keeps the key in a tag, since the cloud takes no client token.
func (b *backend) Allocate(ctx context.Context, request driver.Request) (driver.Reservation, error) {
	existing, err := b.List(ctx)
	if err != nil {
		return driver.Reservation{}, err
	}
	for _, reservation := range existing {
		if reservation.Key == request.Key {
			return reservation, nil
		}
	}
	ip, err := b.cloud.Create(ctx, request.Family == v1alpha1.FamilyIPv6, map[string]string{"key": request.Key, "cluster": request.Cluster})
	return driver.Reservation{ID: ip.ID, IP: ip.Address}, translate(err)
}

// Release can go by the ID alone, since this cloud never uses one twice.
func (b *backend) Release(ctx context.Context, reservation driver.Reservation) error {
	return translate(ignoreNotFound(b.cloud.Delete(ctx, reservation.ID)))
}

func (b *backend) List(ctx context.Context) ([]driver.Reservation, error) {
	ips, err := b.cloud.List(ctx)
	var reservations []driver.Reservation
	for _, ip := range ips {
		reservations = append(reservations, driver.Reservation{ID: ip.ID, IP: ip.Address, Key: ip.Tags["key"], Cluster: ip.Tags["cluster"]})
	}
	return reservations, translate(err)
}

func (b *backend) Check(attachment driver.Attachment) error {
	for _, address := range attachment.Addresses {
		if address.Spec.Source.ProviderRef == nil {
			return driver.Problemf(driver.ReasonAttachFailed, "%s is not one of the cloud's IPs: use another claim.", address.IP())
		}
	}
	return nil
}

// Attach also writes the Service's status. In a real cloud, its controller manager would.
func (b *backend) Attach(ctx context.Context, attachment driver.Attachment) error {
	var ingress []corev1.LoadBalancerIngress
	for _, address := range attachment.Addresses {
		if err := b.cloud.Route(ctx, address.Spec.Source.ProviderRef.ID, client.ObjectKeyFromObject(attachment.Service).String()); err != nil {
			return translate(err)
		}
		ingress = append(ingress, corev1.LoadBalancerIngress{IP: address.IP().String()})
	}
	return b.setIngress(ctx, attachment.Service, ingress)
}

// Detach reports the IP as off at once, since this cloud has stopped routing it when it replies.
func (b *backend) Detach(ctx context.Context, service *corev1.Service, address *v1alpha1.IPAddress) (bool, error) {
	if ref := address.Spec.Source.ProviderRef; ref != nil {
		if err := ignoreNotFound(b.cloud.Unroute(ctx, ref.ID, driver.AssociatedService(address).String())); err != nil {
			return false, translate(err)
		}
	}
	if service == nil {
		return true, nil
	}
	others := slices.DeleteFunc(slices.Clone(service.Status.LoadBalancer.Ingress), func(ingress corev1.LoadBalancerIngress) bool {
		return ingress.IP == address.IP().String()
	})
	return true, b.setIngress(ctx, service, others)
}

func (b *backend) setIngress(ctx context.Context, service *corev1.Service, ingress []corev1.LoadBalancerIngress) error {
	changed := service.DeepCopy()
	changed.Status.LoadBalancer.Ingress = ingress
	return b.cluster.Status().Patch(ctx, changed, client.MergeFromWithOptions(service, client.MergeFromWithOptimisticLock{}))
}

// translate turns the cloud's errors into those that the library acts on.
func translate(err error) error {
	switch {
	case errors.Is(err, cloud.ErrThrottled):
		return driver.Throttled(time.Second)
	case errors.Is(err, cloud.ErrSoldOut):
		return driver.Problemf(driver.ReasonProvisioningFailed, "The cloud has no IP left. This claim is served once it has one.")
	}
	return err
}

func ignoreNotFound(err error) error {
	if errors.Is(err, cloud.ErrNotFound) {
		return nil
	}
	return err
}
