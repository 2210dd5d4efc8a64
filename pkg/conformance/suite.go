package conformance

import (
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

const (
	fieldManager = "conformance"
	// unservedName is the provisioner of the suite's own classes, and a loadBalancerClass that nothing serves.
	unservedName = "conformance.local.sdn.cozystack.io/nobody"
)

// suite is the state of one run.
type suite struct {
	Config
	client  client.WithWatch
	class   *v1alpha1.IPAddressClass
	history *history
	// namespace has most claims and Services. otherNamespace plays another tenant.
	namespace, otherNamespace string
	// otherDriversClass is open to all, and reservedClass to otherNamespace alone. No driver serves either.
	otherDriversClass, reservedClass string
	// missingName is that of no class and no address.
	missingName string
	// coreManager is the core's name in managedFields.
	coreManager string
	// crash is nil until a check has restarted the driver.
	crash *crashOutcome
}

func newSuite(ctx context.Context, config Config) (*suite, error) {
	api, err := newClient(config.Cluster)
	if err != nil {
		return nil, err
	}
	name := "conformance-" + utilrand.String(8)
	s := &suite{
		Config: config, client: api, class: &v1alpha1.IPAddressClass{},
		namespace: name, otherNamespace: name + "-other",
		otherDriversClass: name, reservedClass: name + "-reserved", missingName: name + "-missing",
	}
	if err := api.Get(ctx, client.ObjectKey{Name: config.Class}, s.class); err != nil {
		return nil, fmt.Errorf("reading the class: %w", err)
	}
	if err := s.validateClass(ctx); err != nil {
		return nil, err
	}
	s.history, err = recordHistory(ctx, api, s.namespace, s.otherNamespace)
	return s, err
}

func newClient(cluster *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	cluster = rest.CopyConfig(cluster)
	cluster.QPS = -1
	return client.NewWithWatch(cluster, client.Options{Scheme: scheme, FieldOwner: fieldManager})
}

func (s *suite) validateClass(ctx context.Context) error {
	var available v1alpha1.IPAddressList
	err := s.client.List(ctx, &available, client.MatchingFields{
		v1alpha1.AddressClassField: s.Class, v1alpha1.AddressPhaseField: string(v1alpha1.AddressAvailable),
	})
	switch {
	case err != nil:
		return err
	case len(available.Items) > 0:
		return fmt.Errorf("class %s has the Available address %s, which the core would bind in the driver's place: use a class with none",
			s.Class, available.Items[0].Name)
	case s.class.Spec.ReleaseDelay != "":
		return fmt.Errorf("class %s has a releaseDelay: use a class with none", s.Class)
	case s.class.Spec.AllowedNamespaces != nil && len(s.namespaceLabels()) == 0:
		return fmt.Errorf("class %s has allowedNamespaces with no matchLabels, so the suite's namespaces cannot use it", s.Class)
	}
	return nil
}

// namespaceLabels are those that let a namespace use the driver's class.
func (s *suite) namespaceLabels() map[string]string {
	if s.class.Spec.AllowedNamespaces == nil {
		return nil
	}
	return maps.Clone(s.class.Spec.AllowedNamespaces.MatchLabels)
}

// sharedObjects exist for the whole run.
func (s *suite) sharedObjects() []client.Object {
	return []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace, Labels: s.namespaceLabels()}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.otherNamespace, Labels: s.namespaceLabels()}},
		&v1alpha1.IPAddressClass{ObjectMeta: metav1.ObjectMeta{Name: s.otherDriversClass}, Spec: v1alpha1.IPAddressClassSpec{Provisioner: unservedName}},
		&v1alpha1.IPAddressClass{ObjectMeta: metav1.ObjectMeta{Name: s.reservedClass}, Spec: v1alpha1.IPAddressClassSpec{
			Provisioner: unservedName, AllowedNamespaces: &v1alpha1.AllowedNamespaces{Names: []string{s.otherNamespace}},
		}},
	}
}

// setUp creates the shared objects, and learns from a claim that no driver serves what the core's writes look like.
func (s *suite) setUp(ctx context.Context) error {
	for _, object := range s.sharedObjects() {
		if err := s.client.Create(ctx, object); err != nil {
			return err
		}
	}
	probe, err := s.createClaim(ctx, s.namespace, v1alpha1.IPAddressClaimSpec{ClassName: s.missingName})
	if err != nil {
		return err
	}
	err = s.await(ctx, "the core to give a claim a status; does it run?", func() bool { return probe.Status.Phase != "" }, probe)
	s.coreManager = fieldOwner(probe, "f:status", "f:phase")
	return errors.Join(err, s.deleteObjects(ctx))
}

func (s *suite) patch(ctx context.Context, object client.Object, body string) error {
	return s.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(body)))
}
