package compat

import (
	"flag"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func TestFlagOffersOfGo(t *testing.T) {
	var help strings.Builder
	flags := flag.NewFlagSet("program", flag.ContinueOnError)
	flags.SetOutput(&help)
	flags.Int("workers", 16, "On two\nlines.")
	flags.Bool("leader-elect", false, "Elect.")
	flags.Bool("v", true, "Talk.")
	flags.PrintDefaults()
	NewWithT(t).Expect(flagOffers(help.String())).To(ConsistOf(
		"--workers takes a value", "--workers defaults to 16",
		"--leader-elect needs no value", "--leader-elect has no default",
		"--v needs no value", "--v defaults to true"))
}

func TestFlagOffersAndSubcommandsOfCobra(t *testing.T) {
	g, root := NewWithT(t), &cobra.Command{Use: "program"}
	for _, name := range []string{"add", "hold"} {
		root.AddCommand(&cobra.Command{Use: name + " IP", Short: "Does it.", Run: func(*cobra.Command, []string) {}})
	}
	root.Flags().StringP("output", "o", "table", "Format.")
	root.Flags().Bool("dry-run", false, "Only print.")
	g.Expect(flagOffers(root.UsageString())).To(ConsistOf(
		"-o is short for --output", "--output takes a value", `--output defaults to "table"`,
		"--dry-run needs no value", "--dry-run has no default"))
	g.Expect(subcommandsIn(root.UsageString())).To(HaveExactElements("add", "hold"))
	g.Expect(subcommandsIn(root.Commands()[0].UsageString())).To(BeEmpty())
}

func TestDefaultOffers(t *testing.T) {
	var values any
	g := NewWithT(t)
	g.Expect(yaml.Unmarshal([]byte(`{replicas: 2, image: {tag: ""}, crds: {enabled: true}}`), &values)).To(Succeed())
	g.Expect(defaultOffers("", values)).To(ConsistOf(".replicas defaults to 2", `.image.tag defaults to ""`, ".crds.enabled defaults to true"))
}

func TestCRDOffers(t *testing.T) {
	var crd apiextensionsv1.CustomResourceDefinitionSpec
	g := NewWithT(t)
	g.Expect(yaml.Unmarshal([]byte(`
scope: Cluster
names: {kind: Thing, listKind: ThingList, singular: thing, shortNames: [th], categories: [all]}
versions:
- {name: v1, served: false}
- {name: v2, served: true, subresources: {status: {}}, selectableFields: [{jsonPath: .spec.size}]}`), &crd)).To(Succeed())
	g.Expect(crdOffers(crd)).To(ConsistOf("scope Cluster", "kind Thing", "list kind ThingList", "singular thing", "short name th",
		"category all", "v2 is served", "v2 has the status subresource", "v2 can be selected by .spec.size"))
}
