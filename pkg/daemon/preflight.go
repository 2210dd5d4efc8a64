package daemon

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

const preflightTimeout = 30 * time.Second

// preflight says in one message what the cluster lacks. Without it, a missing
// CRD or right shows as informers that retry for minutes.
func (f *flags) preflight(ctx context.Context, config *rest.Config, rights []rbacv1.PolicyRule) error {
	ctx, cancel := context.WithTimeout(ctx, preflightTimeout)
	defer cancel()
	config = rest.CopyConfig(config)
	config.Timeout = preflightTimeout
	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	if err := checkCRDs(cluster); err != nil {
		return err
	}
	var wanted []authorizationv1.ResourceAttributes
	for _, rule := range rights {
		wanted = append(wanted, expand(rule)...)
	}
	if err := checkRights(ctx, cluster, append(wanted, f.rights()...)); err != nil {
		return err
	}
	return checkSelectors(ctx, config)
}

func checkCRDs(cluster kubernetes.Interface) error {
	served, err := cluster.Discovery().ServerResourcesForGroupVersion(v1alpha1.GroupVersion.String())
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot use the API server: %w", err)
	}
	var missing []string
	for _, name := range []string{"ipaddressclasses", "ipaddresses", "ipaddressclaims"} {
		if err != nil || !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == name }) {
			missing = append(missing, name+"."+v1alpha1.GroupVersion.Group)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing CRDs: %s; install them with `make install`", strings.Join(missing, ", "))
	}
	return nil
}

func checkRights(ctx context.Context, cluster kubernetes.Interface, wanted []authorizationv1.ResourceAttributes) error {
	var missing []string
	for _, right := range wanted {
		review, err := cluster.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
			&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}},
			metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("cannot check my rights: %w", err)
		}
		if !review.Status.Allowed {
			missing = append(missing, describe(right))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing rights: %s; the roles in config/rbac grant them", strings.Join(missing, ", "))
	}
	return nil
}

// checkSelectors catches CRDs from another release or implementation.
func checkSelectors(ctx context.Context, config *rest.Config) error {
	objects, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	_, err = objects.Resource(v1alpha1.GroupVersion.WithResource("ipaddresses")).List(ctx, metav1.ListOptions{
		FieldSelector:   v1alpha1.AddressClassField + "=-," + v1alpha1.AddressClaimNamespaceField + "=-," + v1alpha1.AddressClaimNameField + "=-",
		ResourceVersion: "0",
	})
	if apierrors.IsBadRequest(err) {
		return fmt.Errorf("outdated CRD ipaddresses.%s (%w); update it with `make install`", v1alpha1.GroupVersion.Group, err)
	}
	return err
}

func expand(rule rbacv1.PolicyRule) []authorizationv1.ResourceAttributes {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""} // Any name.
	}
	var rights []authorizationv1.ResourceAttributes
	for _, group := range rule.APIGroups {
		for _, path := range rule.Resources {
			resource, subresource, _ := strings.Cut(path, "/")
			for _, verb := range rule.Verbs {
				for _, name := range names {
					rights = append(rights, authorizationv1.ResourceAttributes{Group: group, Resource: resource, Subresource: subresource, Verb: verb, Name: name})
				}
			}
		}
	}
	return rights
}

func describe(right authorizationv1.ResourceAttributes) string {
	text := right.Verb + " " + schema.GroupResource{Group: right.Group, Resource: right.Resource}.String()
	if right.Subresource != "" {
		text += "/" + right.Subresource
	}
	if right.Namespace != "" {
		text += " in namespace " + right.Namespace
	}
	return text
}
