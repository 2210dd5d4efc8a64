package main

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
	"sdn.cozystack.io/address-controller/test/fixtures"
)

// subject is something that binds claims to supply.
type subject struct {
	name   string
	class  func() client.Object
	supply func(n int) client.Object
	claim  func(namespace, name string) client.Object
	// launch starts the controller. The limit has none.
	launch func(*bed) (*controlplane.Process, error)
}

var (
	ours = &subject{
		name:   "ours",
		class:  func() client.Object { return fixtures.Class(fixtures.Public).AutoClaim().ReleaseDelay("168h").Obj },
		supply: func(n int) client.Object { return fixtures.Address(fixtures.IPv4(n)).Obj },
		claim:  func(namespace, name string) client.Object { return fixtures.Claim(namespace, name).Obj },
		launch: launchManager,
	}
	peer  = &subject{name: "peer", class: storageClass, supply: volume, claim: volumeClaim, launch: launchBinder}
	limit = &subject{name: "limit", class: ours.class, supply: ours.supply, claim: ours.claim}
)

// launchManager changes no default but for where the manager listens.
func launchManager(b *bed) (*controlplane.Process, error) {
	account, err := b.InstallManager(b.ctx)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := b.WriteKubeconfig(b.through(account), controlplane.ManagerNamespace)
	if err != nil {
		return nil, err
	}
	if b.metricsAddress, err = controlplane.FreeAddress(); err != nil {
		return nil, err
	}
	return b.Run(controlplane.Path("bin/manager"), "--kubeconfig="+kubeconfig, "--health-probe-bind-address=0",
		"--metrics-bind-address="+b.metricsAddress, "--metrics-secure=false")
}

func launchBinder(b *bed) (*controlplane.Process, error) {
	kubeconfig, err := b.WriteKubeconfig(b.through(b.Config), "default")
	if err != nil {
		return nil, err
	}
	return b.RunControllers(kubeconfig, "persistentvolume-binder,pv-protection,pvc-protection")
}

var (
	oneGibibyte = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	oneWriter   = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
)

func storageClass() client.Object {
	return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: fixtures.Public}, Provisioner: "kubernetes.io/no-provisioner"}
}

func volume(n int) client.Object {
	name := fmt.Sprint("volume-", n)
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: fixtures.Public, Capacity: oneGibibyte.DeepCopy(), AccessModes: slices.Clone(oneWriter),
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "example.com", VolumeHandle: name}},
	}}
}

func volumeClaim(namespace, name string) client.Object {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(fixtures.Public), AccessModes: slices.Clone(oneWriter),
		Resources: corev1.VolumeResourceRequirements{Requests: oneGibibyte.DeepCopy()},
	}}
}

// view is what the benchmark reads of a claim or of supply, whoever's it is.
type view struct {
	phase string
	// holds names the supply that a claim shows, and holder is the claim that supply points at.
	holds  []string
	holder types.UID
}

func viewOf(object client.Object) view {
	var v view
	switch object := object.(type) {
	case *v1alpha1.IPAddressClaim:
		v.phase = string(object.Status.Phase)
		for _, entry := range object.Status.Addresses {
			v.holds = append(v.holds, entry.Name)
		}
	case *v1alpha1.IPAddress:
		v.phase, v.holder = string(object.Status.Phase), ptr.Deref(object.Spec.ClaimRef, v1alpha1.ClaimReference{}).UID
	case *corev1.PersistentVolumeClaim:
		v.phase, v.holds = string(object.Status.Phase), strings.Fields(object.Spec.VolumeName)
	case *corev1.PersistentVolume:
		v.phase, v.holder = string(object.Status.Phase), ptr.Deref(object.Spec.ClaimRef, corev1.ObjectReference{}).UID
	}
	return v
}
