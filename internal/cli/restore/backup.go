// Package restore reads a backup, and gives each claim of a new cluster the IP that it had in the old one.
package restore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/textfile"
	"sdn.cozystack.io/address-controller/internal/kube"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

const maxBackupBytes = 1 << 30

// Backup is the objects of our kinds, as the old cluster had them.
type Backup struct {
	classes   map[ledger.Key]*v1alpha1.IPAddressClass
	addresses map[ledger.Key]*v1alpha1.IPAddress
	claims    map[ledger.Key]*v1alpha1.IPAddressClaim
	// conflicting are the objects that it has in two versions which disagree.
	conflicting sets.Set[string]
}

// ReadBackup takes files and folders of YAML or JSON, with any other kinds mixed in.
func ReadBackup(paths []string, stdin io.Reader) (*Backup, error) {
	b := &Backup{
		classes: map[ledger.Key]*v1alpha1.IPAddressClass{}, addresses: map[ledger.Key]*v1alpha1.IPAddress{},
		claims: map[ledger.Key]*v1alpha1.IPAddressClaim{}, conflicting: sets.New[string](),
	}
	for _, root := range paths {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if path != "-" && (err != nil || entry.IsDir() || path != root && !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path))) {
				return err
			}
			text, err := textfile.Read(path, stdin, maxBackupBytes)
			if err != nil {
				return err
			}
			if err := b.decode(text); err != nil {
				return fmt.Errorf("%s: %.300s", path, err.Error())
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return b, b.check()
}

func (b *Backup) decode(text string) error {
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	for {
		var document runtime.RawExtension
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(document.Raw) == 0 {
			continue
		}
		decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(document.Raw, nil, nil)
		if list, isList := decoded.(*unstructured.UnstructuredList); err == nil && isList {
			err = list.EachListItem(b.add)
		} else if err == nil {
			err = b.add(decoded)
		}
		if err != nil {
			return err
		}
	}
}

func (b *Backup) add(item runtime.Object) error {
	object := item.(*unstructured.Unstructured)
	switch object.GroupVersionKind() {
	case kinds.Class.GVK:
		return insert(b, b.classes, object, func(a, b *v1alpha1.IPAddressClass) bool { return a.UID == b.UID })
	case kinds.Address.GVK:
		return insert(b, b.addresses, object, func(a, b *v1alpha1.IPAddress) bool { return equality.Semantic.DeepEqual(a.Spec, b.Spec) })
	case kinds.Claim.GVK:
		return insert(b, b.claims, object, func(a, b *v1alpha1.IPAddressClaim) bool {
			return a.UID == b.UID && slices.Equal(a.Status.Addresses, b.Status.Addresses) &&
				equality.Semantic.DeepEqual(a.OwnerReferences, b.OwnerReferences)
		})
	}
	return nil
}

func insert[T any, P kube.Pointer[T]](b *Backup, kept map[ledger.Key]P, from *unstructured.Unstructured, agree func(a, b P) bool) error {
	object := P(new(T))
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(from.Object, object); err != nil {
		return fmt.Errorf("%s %s: %w", from.GetKind(), from.GetName(), err)
	}
	if first := kept[ledger.KeyOf(object)]; first != nil && !agree(first, object) {
		b.conflicting.Insert(kinds.NameOf(object))
	}
	kept[ledger.KeyOf(object)] = object
	return nil
}

func (b *Backup) check() error {
	if len(b.conflicting) > 0 {
		return fmt.Errorf("the backup is ambiguous, as it has two versions of %s: pass one backup alone", sets.List(b.conflicting)[0])
	}
	if len(b.claims)+len(b.addresses) == 0 {
		return errors.New("the backup has no claims and no addresses")
	}
	for _, claim := range b.claims {
		if claim.UID == "" {
			return fmt.Errorf("the backup is ambiguous, as it lacks the UID of %s: pass it as it was taken, not as it was cleaned for the restore",
				kinds.NameOf(claim))
		}
	}
	return nil
}

// holder returns the claim that held an address when the backup was taken, if one did.
func (b *Backup) holder(address *v1alpha1.IPAddress) *v1alpha1.IPAddressClaim {
	key, _ := binding.ClaimKey(address)
	claim := b.claims[key]
	switch {
	case claim == nil || claim.DeletionTimestamp != nil || address.Spec.ClaimRef.UID != claim.UID:
		return nil
	case binding.Lists(claim.Status.Addresses, address):
		return claim
	case address.Status.Phase == v1alpha1.AddressPending || address.DeletionTimestamp != nil || binding.ListsFamily(claim, address.Family()):
		return nil // The claim had refused it.
	}
	return claim // It was being bound, or the backup has no status.
}
