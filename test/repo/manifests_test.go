// Package repo checks that the repository's manifests, code and docs agree.
package repo

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"sdn.cozystack.io/address-controller/internal/controller"
	"sdn.cozystack.io/address-controller/test/controlplane"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(controlplane.Path(path))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(content)
}

func schemaOf(t *testing.T, plural string) apiextensionsv1.JSONSchemaProps {
	t.Helper()
	var crd apiextensionsv1.CustomResourceDefinition
	NewWithT(t).Expect(yaml.Unmarshal([]byte(read(t, "config/crd/bases/local.sdn.cozystack.io_"+plural+".yaml")), &crd)).To(Succeed())
	NewWithT(t).Expect(crd.Spec.Versions[0].Subresources.Status).NotTo(BeNil())
	return *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
}

// fieldsOf returns our own fields of a kind by path. Those inside a condition are Kubernetes'.
func fieldsOf(schema apiextensionsv1.JSONSchemaProps, prefix string) map[string]apiextensionsv1.JSONSchemaProps {
	fields := map[string]apiextensionsv1.JSONSchemaProps{}
	if schema.Items != nil && !strings.HasSuffix(prefix, "conditions.") {
		schema = *schema.Items.Schema
	}
	for name, field := range schema.Properties {
		if prefix != "" || name == "spec" || name == "status" {
			fields[prefix+name] = field
			maps.Copy(fields, fieldsOf(field, prefix+name+"."))
		}
	}
	return fields
}

var plurals = []string{"ipaddressclasses", "ipaddresses", "ipaddressclaims"}

// [API-10]
func TestEveryFieldSaysWhoWritesIt(t *testing.T) {
	reference := read(t, "docs/api.md")
	for _, plural := range plurals {
		for path, field := range fieldsOf(schemaOf(t, plural), "") {
			if !regexp.MustCompile(`(?i)written\s+by`).MatchString(field.Description) {
				t.Errorf("%s %s does not say who writes it: %q", plural, path, field.Description)
			}
			if strings.Count(path, ".") == 1 && !strings.Contains(reference, "`"+path+"`") {
				t.Errorf("docs/api.md lacks %s of %s", path, plural)
			}
		}
	}
}

// [API-7]
func TestTheAddressWireFormatIsClosed(t *testing.T) {
	g, fields := NewWithT(t), fieldsOf(schemaOf(t, "ipaddresses"), "")
	g.Expect(slices.Collect(maps.Keys(fields))).To(ConsistOf(strings.Fields(`
		spec spec.className spec.address spec.reclaimPolicy
		spec.source spec.source.fromClass spec.source.providerRef spec.source.providerRef.id
		spec.claimRef spec.claimRef.namespace spec.claimRef.name spec.claimRef.uid
		status status.phase status.conditions
		status.associatedTo status.associatedTo.kind status.associatedTo.namespace status.associatedTo.name`)))
	g.Expect(fields["spec"].Required).To(ConsistOf("className", "address", "source"))
	g.Expect(json.Marshal(fields["status.phase"].Enum)).To(MatchJSON(`["Pending","Available","Bound","Released","Conflict","Lost"]`))
	for _, plural := range plurals {
		g.Expect(fieldsOf(schemaOf(t, plural), "")["status.conditions"].XListMapKeys).To(ConsistOf("type"))
	}
}

func flatten(rules []rbacv1.PolicyRule) []string {
	var rights []string
	for _, rule := range rules {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				rights = append(rights, verb+" "+resource+" "+strings.Join(rule.APIGroups, ","))
			}
		}
	}
	return rights
}

// [RUN-3, SAFE-8]
func TestTheShippedRoleIsWhatTheManagerChecksFor(t *testing.T) {
	g := NewWithT(t)
	var role rbacv1.ClusterRole
	g.Expect(yaml.Unmarshal([]byte(read(t, "config/rbac/role.yaml")), &role)).To(Succeed())
	g.Expect(flatten(role.Rules)).To(ConsistOf(flatten(controller.Rights())))
	g.Expect(flatten(role.Rules)).NotTo(ContainElement(MatchRegexp(`^create ipaddresses |ipaddressclasses/status|^delete ipaddresscl`)))
}
