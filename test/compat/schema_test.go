package compat

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func TestSchemaBreaks(t *testing.T) {
	for _, c := range []struct{ released, current, want string }{
		{`{type: string, description: old}`, `{type: string, description: new}`, ""},
		{`{type: string}`, `{type: integer}`, "x: type changed"},
		{`{properties: {a: {}}}`, `{properties: {a: {}, b: {maxLength: 1}}}`, ""},
		{`{properties: {a: {}}}`, `{properties: {b: {}}}`, "x.a: removed"},
		{`{properties: {a: {}}}`, `{properties: {a: {}, b: {}}, required: [b]}`, "x: required changed"},
		{`{required: [a, b]}`, `{required: [b]}`, ""},
		{`{enum: [A]}`, `{enum: [B, A]}`, ""},
		{`{enum: [A]}`, `{}`, ""},
		{`{enum: [A, B]}`, `{enum: [A]}`, "x: enum changed"},
		{`{}`, `{enum: [A]}`, "x: enum changed"},
		{`{properties: {status: {properties: {phase: {enum: [A]}}}}}`, `{properties: {status: {properties: {phase: {enum: [A, B]}}}}}`,
			"x.status.phase: enum changed"},
		{`{default: A}`, `{default: B}`, "x: default changed"},
		{`{default: A}`, `{}`, "x: default changed"},
		{`{maxLength: 5, minLength: 2, maxItems: 1}`, `{maxLength: 6, minLength: 1}`, ""},
		{`{maxLength: 5}`, `{maxLength: 4}`, "x: maxLength changed from 5 to 4"},
		{`{}`, `{maxItems: 4}`, "x: maxItems changed"},
		{`{minimum: 0}`, `{minimum: 1}`, "x: minimum changed"},
		{`{pattern: a}`, `{}`, ""},
		{`{pattern: a}`, `{pattern: b}`, "x: pattern changed"},
		{`{x-kubernetes-validations: [{rule: a, message: old}, {rule: b}]}`, `{x-kubernetes-validations: [{rule: a, message: new}]}`, ""},
		{`{}`, `{x-kubernetes-validations: [{rule: a}]}`, "x: x-kubernetes-validations changed"},
		{`{x-kubernetes-list-type: map}`, `{x-kubernetes-list-type: atomic}`, "x: x-kubernetes-list-type changed"},
		{`{x-kubernetes-preserve-unknown-fields: true}`, `{}`, "x: x-kubernetes-preserve-unknown-fields changed"},
		{`{items: {properties: {a: {}}}}`, `{items: {}}`, "x[].a: removed"},
		{`{additionalProperties: {type: string}}`, `{additionalProperties: {type: boolean}}`, "x[]: type changed"},
		{`{additionalProperties: {type: string}}`, `{additionalProperties: false}`, "x: additionalProperties changed"},
		{`{type: object}`, `{type: object, properties: {a: {type: string}}}`, "x.a: could hold anything before"},
		{`{properties: {a: {minimum: 0}}}`, `{properties: {a: {$ref: "#/definitions/d"}}, definitions: {d: {minimum: 0}}}`, ""},
		{`{items: {$ref: "#/definitions/d"}, definitions: {d: {}}}`, `{items: {$ref: "#/definitions/d"}, definitions: {d: {minimum: 1}}}`,
			"x[]: minimum changed"},
	} {
		t.Run(c.released+" to "+c.current, func(t *testing.T) {
			g := NewWithT(t)
			parse := func(text string) schema {
				converted, err := yaml.YAMLToJSON([]byte(text))
				g.Expect(err).NotTo(HaveOccurred())
				parsed, err := parseValuesSchema(converted)
				g.Expect(err).NotTo(HaveOccurred())
				return parsed
			}
			breaks := schemaBreaks("x", parse(c.released), parse(c.current))
			if c.want == "" {
				g.Expect(breaks).To(BeEmpty())
			} else {
				g.Expect(breaks).To(ConsistOf(HavePrefix(c.want)))
			}
		})
	}
}
