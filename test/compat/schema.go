// Package compat finds the changes that would break a user of the release.
package compat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

// schema is that of a CRD, or of the chart's values.
type schema = apiextensionsv1.JSONSchemaProps

// schemaBreaks says where the current schema refuses, drops or alters a value that the released one took.
func schemaBreaks(path string, released, current schema) []string {
	var breaks []string
	for keyword, change := range changedKeywords(released, current) {
		// Clients switch on a phase, so a new one breaks them.
		if !loosened(keyword, released, current) || keyword == "enum" && strings.HasSuffix(path, ".status.phase") {
			breaks = append(breaks, fmt.Sprintf("%s: %s changed %s", path, keyword, change))
		}
	}
	for name, field := range released.Properties {
		if now, found := current.Properties[name]; found {
			breaks = append(breaks, schemaBreaks(path+"."+name, field, now)...)
		} else {
			breaks = append(breaks, fmt.Sprintf("%s.%s: removed", path, name))
		}
	}
	for name := range current.Properties {
		if _, found := released.Properties[name]; !found && ptr.Deref(released.XPreserveUnknownFields, false) {
			breaks = append(breaks, fmt.Sprintf("%s.%s: could hold anything before", path, name))
		}
	}
	if before, now := elementOf(released), elementOf(current); before != nil && now != nil {
		breaks = append(breaks, schemaBreaks(path+"[]", *before, *now)...)
	}
	slices.Sort(breaks)
	return breaks
}

// elementOf returns the schema of a list's items or of a map's values.
func elementOf(s schema) *schema {
	if s.Items != nil {
		return s.Items.Schema
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Schema
	}
	return nil
}

// changedKeywords says of each keyword that differs, such as maxLength, what it changed from and to.
func changedKeywords(released, current schema) map[string]string {
	changes := map[string]string{}
	for field := range reflect.TypeFor[schema]().Fields() {
		// Both were read from JSON, so they can be written again.
		before, _ := json.Marshal(reflect.ValueOf(released).FieldByName(field.Name).Interface())
		now, _ := json.Marshal(reflect.ValueOf(current).FieldByName(field.Name).Interface())
		if !bytes.Equal(before, now) {
			keyword, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			changes[keyword] = fmt.Sprintf("from %s to %s", before, now)
		}
	}
	return changes
}

// loosened lists the changes that are known to be safe. Any other counts as a break.
func loosened(keyword string, released, current schema) bool {
	switch keyword {
	case "description", "title", "example", "properties", "definitions":
		return true
	case "items", "additionalProperties":
		return elementOf(released) != nil && elementOf(current) != nil
	case "required":
		return subset(current.Required, released.Required)
	case "enum":
		return current.Enum == nil || released.Enum != nil && subset(released.Enum, current.Enum)
	case "pattern":
		return current.Pattern == ""
	case "x-kubernetes-validations":
		return subset(rulesOf(current), rulesOf(released))
	}
	return map[string]bool{
		"maximum":       raised(released.Maximum, current.Maximum),
		"maxLength":     raised(released.MaxLength, current.MaxLength),
		"maxItems":      raised(released.MaxItems, current.MaxItems),
		"maxProperties": raised(released.MaxProperties, current.MaxProperties),
		"minimum":       lowered(released.Minimum, current.Minimum),
		"minLength":     lowered(released.MinLength, current.MinLength),
		"minItems":      lowered(released.MinItems, current.MinItems),
		"minProperties": lowered(released.MinProperties, current.MinProperties),
	}[keyword]
}

func raised[T cmp.Ordered](before, now *T) bool { return now == nil || before != nil && *now > *before }
func lowered[T cmp.Ordered](before, now *T) bool {
	return now == nil || before != nil && *now < *before
}

// rulesOf leaves out the messages, which may be reworded.
func rulesOf(s schema) apiextensionsv1.ValidationRules {
	var rules apiextensionsv1.ValidationRules
	for _, rule := range s.XValidations {
		rules = append(rules, apiextensionsv1.ValidationRule{Rule: rule.Rule, OptionalOldSelf: rule.OptionalOldSelf})
	}
	return rules
}

func subset[T any](part, whole []T) bool {
	for _, wanted := range part {
		if !slices.ContainsFunc(whole, func(element T) bool { return reflect.DeepEqual(element, wanted) }) {
			return false
		}
	}
	return true
}

// parseValuesSchema reads a chart's values.schema.json into the form of a CRD's schema.
func parseValuesSchema(text []byte) (schema, error) {
	var root schema
	if err := json.Unmarshal(text, &root); err != nil {
		return schema{}, err
	}
	return structural(root, root.Definitions), nil
}

// structural resolves references, and marks the objects that take any key, which in JSON Schema is the default.
func structural(s schema, definitions apiextensionsv1.JSONSchemaDefinitions) schema {
	if s.Ref != nil {
		s = definitions[strings.TrimPrefix(*s.Ref, "#/definitions/")]
	}
	s = *s.DeepCopy()
	if s.Type == "object" && s.AdditionalProperties == nil {
		s.XPreserveUnknownFields = new(true)
	}
	for name, field := range s.Properties {
		s.Properties[name] = structural(field, definitions)
	}
	if element := elementOf(s); element != nil {
		*element = structural(*element, definitions)
	}
	return s
}
