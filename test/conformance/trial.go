package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

const (
	fieldManager = "conformance"
	// nobody is the provisioner of the suite's own class, and a loadBalancerClass that nothing serves.
	nobody  = "conformance.local.sdn.cozystack.io/nobody"
	polling = 25 * time.Millisecond
)

// trial is one run. It has two namespaces and a class of its own.
type trial struct {
	Config
	client  client.WithWatch
	class   *v1alpha1.IPAddressClass
	history *history
	// home and away are namespaces. The suite's own class is named as home is.
	home, away string
	// core is the core's name in managedFields.
	core string
}

func newTrial(ctx context.Context, config Config) (*trial, error) {
	if config.Cluster == nil || config.Class == "" {
		return nil, errors.New("a cluster and a class are required")
	}
	scheme, cluster := runtime.NewScheme(), rest.CopyConfig(config.Cluster)
	cluster.QPS = -1
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	api, err := client.NewWithWatch(cluster, client.Options{Scheme: scheme, FieldOwner: fieldManager})
	if err != nil {
		return nil, err
	}
	t := &trial{Config: config, client: api, class: &v1alpha1.IPAddressClass{}, home: "conformance-" + utilrand.String(8)}
	t.away = t.home + "-away"
	if err := api.Get(ctx, client.ObjectKey{Name: config.Class}, t.class); err != nil {
		return nil, fmt.Errorf("reading the class: %w", err)
	}
	var free v1alpha1.IPAddressList
	err = api.List(ctx, &free, client.MatchingFields{
		v1alpha1.AddressClassField: config.Class, v1alpha1.AddressPhaseField: string(v1alpha1.AddressAvailable),
	})
	switch {
	case err != nil:
		return nil, err
	case len(free.Items) > 0:
		return nil, fmt.Errorf("class %s has the Available address %s, which the core would bind in the driver's place: use a class with none",
			config.Class, free.Items[0].Name)
	case t.class.Spec.AllowedNamespaces != nil || t.class.Spec.ReleaseDelay != "":
		return nil, fmt.Errorf("class %s has allowedNamespaces or a releaseDelay: use a class with neither", config.Class)
	}
	t.history, err = record(ctx, api, t.home, t.away)
	return t, err
}

// open creates what all checks share, and learns from a claim that no driver serves what the core's writes look like.
func (t *trial) open(ctx context.Context) error {
	own := &v1alpha1.IPAddressClass{ObjectMeta: metav1.ObjectMeta{Name: t.home}, Spec: v1alpha1.IPAddressClassSpec{Provisioner: nobody}}
	for _, object := range []client.Object{namespace(t.home), namespace(t.away), own} {
		if err := t.client.Create(ctx, object); err != nil {
			return err
		}
	}
	probe, err := t.claim(ctx, v1alpha1.IPAddressClaimSpec{ClassName: t.home + "-missing"})
	if err != nil {
		return err
	}
	err = t.await(ctx, "the core to give a claim a status; does it run?", func() bool { return probe.Status.Phase != "" }, probe)
	t.core = writerOf(probe, "f:status", "f:phase")
	return errors.Join(err, t.sweep(ctx))
}

func namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func (t *trial) close(ctx context.Context) error {
	defer t.history.stop()
	failures := []error{t.sweep(ctx)}
	for _, object := range []client.Object{namespace(t.home), namespace(t.away), &v1alpha1.IPAddressClass{ObjectMeta: metav1.ObjectMeta{Name: t.home}}} {
		failures = append(failures, client.IgnoreNotFound(t.client.Delete(ctx, object)))
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("cleaning up: %w", err)
	}
	return nil
}

// sweep deletes the suite's Services and claims, and then the addresses that were made for them. It forces no finalizer off.
func (t *trial) sweep(ctx context.Context) error {
	var left []string
	err := wait.PollUntilContextTimeout(ctx, polling, t.Timeout, true, func(ctx context.Context) (bool, error) {
		objects, err := t.leftovers(ctx)
		if err != nil {
			return false, err
		}
		left = nil
		for _, object := range objects {
			if left = append(left, object.GetName()); object.GetDeletionTimestamp() == nil {
				// A policy refuses this for an address that is still Bound, and the next round tries again.
				_ = t.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
			}
		}
		return len(left) == 0, nil
	})
	if err != nil {
		return fmt.Errorf("deleting %v: %w", left, err)
	}
	return nil
}

func (t *trial) leftovers(ctx context.Context) ([]client.Object, error) {
	var objects []client.Object
	for _, name := range []string{t.home, t.away} {
		for _, list := range []client.ObjectList{&corev1.ServiceList{}, &v1alpha1.IPAddressClaimList{}} {
			if err := t.client.List(ctx, list, client.InNamespace(name)); err != nil {
				return nil, err
			}
			items, _ := meta.ExtractList(list) // These are lists.
			for _, item := range items {
				objects = append(objects, item.(client.Object))
			}
		}
	}
	if len(objects) > 0 {
		return objects, nil
	}
	var addresses v1alpha1.IPAddressList
	err := t.client.List(ctx, &addresses)
	for i := range addresses.Items {
		if t.history.madeForUs(&addresses.Items[i]) {
			objects = append(objects, &addresses.Items[i])
		}
	}
	return objects, err
}

// load reads objects again. One that is gone is left with no UID.
func (t *trial) load(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := t.client.Get(ctx, client.ObjectKeyFromObject(object), object); apierrors.IsNotFound(err) {
			object.SetUID("")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// await reads the objects, in order, until the condition holds.
func (t *trial) await(ctx context.Context, what string, condition func() bool, objects ...client.Object) error {
	held, err := t.holdsWithin(ctx, t.Timeout, condition, objects)
	if err == nil && !held {
		return fmt.Errorf("waited %s for %s", t.Timeout, what)
	}
	return err
}

// never fails with the complaint if the condition comes to hold in the quiet time.
func (t *trial) never(ctx context.Context, complaint string, condition func() bool, objects ...client.Object) error {
	held, err := t.holdsWithin(ctx, t.Quiet, condition, objects)
	if held {
		return errors.New(complaint)
	}
	return err
}

func (t *trial) holdsWithin(ctx context.Context, limit time.Duration, condition func() bool, objects []client.Object) (held bool, err error) {
	deadline := time.Now().Add(limit)
	err = wait.PollUntilContextCancel(ctx, polling, true, func(ctx context.Context) (bool, error) {
		err := t.load(ctx, objects...)
		held = err == nil && condition()
		return held || time.Now().After(deadline), err
	})
	return held, err
}

func (t *trial) patch(ctx context.Context, object client.Object, body string) error {
	return t.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(body)))
}

func (t *trial) claim(ctx context.Context, spec v1alpha1.IPAddressClaimSpec) (*v1alpha1.IPAddressClaim, error) {
	claim := &v1alpha1.IPAddressClaim{ObjectMeta: metav1.ObjectMeta{Namespace: t.home, GenerateName: "claim-"}, Spec: spec}
	return claim, t.client.Create(ctx, claim)
}

// binding is a Bound claim and its addresses.
type binding struct {
	claim     *v1alpha1.IPAddressClaim
	addresses []*v1alpha1.IPAddress
}

func (t *trial) bind(ctx context.Context, family v1alpha1.Family) (binding, error) {
	claim, err := t.claim(ctx, v1alpha1.IPAddressClaimSpec{ClassName: t.Class, Family: cmp.Or(family, t.Family)})
	if err != nil {
		return binding{}, err
	}
	return t.awaitBound(ctx, claim)
}

func (t *trial) awaitBound(ctx context.Context, claim *v1alpha1.IPAddressClaim) (binding, error) {
	b := binding{claim: claim}
	if err := t.await(ctx, "a claim to be Bound", func() bool { return claim.Status.Phase == v1alpha1.ClaimBound }, claim); err != nil {
		if bound := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionBound); bound != nil {
			err = fmt.Errorf("%w; it says: %s", err, bound.Message)
		}
		return b, err
	}
	for _, entry := range claim.Status.Addresses {
		address := &v1alpha1.IPAddress{ObjectMeta: metav1.ObjectMeta{Name: entry.Name}}
		b.addresses = append(b.addresses, address)
		if err := t.awaitPhase(ctx, address, v1alpha1.AddressBound); err != nil {
			return b, err
		}
	}
	if len(b.addresses) == 0 {
		return b, errors.New("a claim is Bound and lists no address")
	}
	return b, nil
}

// given is bind for a check that is about something else.
func (t *trial) given(ctx context.Context, family v1alpha1.Family) (binding, error) {
	b, err := t.bind(ctx, family)
	if err != nil {
		return b, notChecked("it needs a Bound claim: " + err.Error())
	}
	return b, nil
}

func (t *trial) awaitPhase(ctx context.Context, address *v1alpha1.IPAddress, phase v1alpha1.AddressPhase) error {
	return t.await(ctx, fmt.Sprintf("%s to be %s", address.Name, phase), func() bool { return address.Status.Phase == phase }, address)
}

// inTurn runs steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
