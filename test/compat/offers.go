package compat

import (
	"fmt"
	"regexp"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Each function here lists what a version offers, as short statements. A later version must still make every one.

// flagHelp matches a flag in the help of Go's flag package or of cobra: its short name, name, type and description.
var flagHelp = regexp.MustCompile(`(?m)^ +(?:-(\w), )?--?([\w-]+)( \S+)?(?:\n +\t| {2,}|\t)(.*(?:\n +\t.*)*)`)

func flagOffers(help string) []string {
	var offers []string
	for _, match := range flagHelp.FindAllStringSubmatch(help, -1) {
		short, name, valueType, description := match[1], match[2], match[3], match[4]
		if short != "" {
			offers = append(offers, fmt.Sprintf("-%s is short for --%s", short, name))
		}
		if valueType == "" {
			offers = append(offers, fmt.Sprintf("--%s needs no value", name))
		} else {
			offers = append(offers, fmt.Sprintf("--%s takes a value", name))
		}
		if _, value, found := strings.Cut(description, " (default "); found {
			offers = append(offers, fmt.Sprintf("--%s defaults to %s", name, strings.TrimSuffix(value, ")")))
		} else {
			offers = append(offers, fmt.Sprintf("--%s has no default", name))
		}
	}
	return offers
}

// subcommandsIn reads cobra's help.
func subcommandsIn(help string) []string {
	_, section, _ := strings.Cut(help, "Available Commands:\n")
	section, _, _ = strings.Cut(section, "\n\n")
	var names []string
	for line := range strings.Lines(section) {
		names = append(names, strings.Fields(line)[0])
	}
	return names
}

// defaultOffers takes a chart's values.yaml, or a part of it.
func defaultOffers(path string, value any) []string {
	fields, _ := value.(map[string]any)
	if len(fields) == 0 {
		return []string{fmt.Sprintf("%s defaults to %#v", path, value)}
	}
	var offers []string
	for name, field := range fields {
		offers = append(offers, defaultOffers(path+"."+name, field)...)
	}
	return offers
}

// crdOffers covers what a CRD has beside its schemas.
func crdOffers(crd apiextensionsv1.CustomResourceDefinitionSpec) []string {
	offers := []string{"scope " + string(crd.Scope), "kind " + crd.Names.Kind, "list kind " + crd.Names.ListKind, "singular " + crd.Names.Singular}
	for _, name := range crd.Names.ShortNames {
		offers = append(offers, "short name "+name)
	}
	for _, name := range crd.Names.Categories {
		offers = append(offers, "category "+name)
	}
	for _, version := range crd.Versions {
		if version.Served {
			offers = append(offers, version.Name+" is served")
		}
		if version.Subresources != nil && version.Subresources.Status != nil {
			offers = append(offers, version.Name+" has the status subresource")
		}
		for _, field := range version.SelectableFields {
			offers = append(offers, version.Name+" can be selected by "+field.JSONPath)
		}
	}
	return offers
}
