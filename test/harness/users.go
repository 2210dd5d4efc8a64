package harness

import (
	"context"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
)

// Tenant returns the cluster as seen by somebody who has only edit, in that namespace.
func (c *Cluster) Tenant(namespace string) *Cluster {
	ginkgo.GinkgoHelper()
	tenant := c.User(namespace, "edit", false)
	// Aggregation, and the authorizer's cache, take a moment.
	c.Eventually(tenant.May).WithArguments("create", "ipaddressclaims", "", namespace).Should(gomega.BeTrue())
	c.Eventually(tenant.May).WithArguments("list", "ipaddressclaims", "", namespace).Should(gomega.BeTrue())
	return tenant
}

// User returns the cluster as seen by a new account with one ClusterRole, in its namespace or everywhere.
func (c *Cluster) User(namespace, role string, everywhere bool) *Cluster {
	ginkgo.GinkgoHelper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "user-"}}
	c.Create(account)
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account.Name}}
	if everywhere {
		c.Create(&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{GenerateName: "user-"}, RoleRef: ref, Subjects: subjects})
	} else {
		c.Create(&rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "user-"}, RoleRef: ref, Subjects: subjects})
	}
	plane := *c.ControlPlane
	var err error
	plane.Config, err = c.ServiceAccount(context.Background(), namespace, account.Name)
	c.Must(err)
	plane.Client, err = controlplane.NewClient(plane.Config)
	c.Must(err)
	plane.Kubeconfig, err = c.WriteKubeconfig(plane.Config, namespace)
	c.Must(err)
	user := &Cluster{ControlPlane: &plane, Gomega: c.Gomega}
	c.Eventually(func() ([]authorizationv1.ResourceRule, error) {
		review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}
		err := user.Client.Create(context.Background(), review)
		return review.Status.ResourceRules, err
	}).Should(gomega.ContainElement(gomega.HaveField("APIGroups", gomega.ContainElement(v1alpha1.GroupVersion.Group))))
	return user
}

// May asks the API server about a right on one of our kinds.
func (c *Cluster) May(verb, resource, subresource, namespace string) bool {
	ginkgo.GinkgoHelper()
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: v1alpha1.GroupVersion.Group, Resource: resource, Subresource: subresource, Namespace: namespace,
		},
	}}
	c.Create(review)
	return review.Status.Allowed
}

// TryCreate sends a creation as a dry run, and returns the API server's verdict.
func (c *Cluster) TryCreate(object client.Object) error {
	return c.Client.Create(context.Background(), object.DeepCopyObject().(client.Object), client.DryRunAll)
}

// RefusedWith matches an error that has all the fragments.
func RefusedWith(fragments ...string) gomega.OmegaMatcher {
	return gomega.MatchError(Containing(fragments...))
}

// Containing matches text that has all the fragments.
func Containing(fragments ...string) gomega.OmegaMatcher {
	var matchers []gomega.OmegaMatcher
	for _, fragment := range fragments {
		matchers = append(matchers, gomega.ContainSubstring(fragment))
	}
	return gomega.And(matchers...)
}
