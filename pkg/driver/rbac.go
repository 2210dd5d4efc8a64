package driver

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// RequiredRights returns what the driver cannot start without. The ClusterRole address-controller-driver
// has all of them but the backend's own Rights.
func (d Driver) RequiredRights() []rbacv1.PolicyRule {
	ours, core := []string{v1alpha1.GroupVersion.Group}, []string{""}
	rights := []rbacv1.PolicyRule{
		{APIGroups: ours, Resources: []string{"ipaddressclasses", "ipaddressclaims"}, Verbs: []string{"get", "list", "watch"}},
		{APIGroups: ours, Resources: []string{"ipaddresses"}, Verbs: []string{"get", "list", "watch", "create", "patch"}},
		{APIGroups: ours, Resources: []string{"ipaddresses/status", "ipaddressclasses/status"}, Verbs: []string{"patch"}},
		{APIGroups: core, Resources: []string{"services"}, Verbs: []string{"get", "list", "watch"}},
		{APIGroups: []string{"events.k8s.io"}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}},
	}
	if d.Pinner != nil {
		rights = append(rights, rbacv1.PolicyRule{APIGroups: core, Resources: []string{"services"}, Verbs: []string{"patch"}})
	}
	if d.Lister != nil {
		// That namespace's UID is the cluster's identity.
		rights = append(rights, rbacv1.PolicyRule{
			APIGroups: core, Resources: []string{"namespaces"}, ResourceNames: []string{metav1.NamespaceSystem}, Verbs: []string{"get"},
		})
	}
	return append(rights, d.Rights...)
}
