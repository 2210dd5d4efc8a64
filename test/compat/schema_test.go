package compat

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func TestSchemaBreaks(t *testing.T) {
	for _, c := range []struct{ released, current, want string }{
		{`{type: string, description: old}`, `{type: string, description: new}`, ""},
		{`{type: string}`, `{type: integer}`, "x: incompatible change of type"},
		{`{properties: {a: {}}}`, `{properties: {a: {}, b: {maxLength: 1}}}`, ""},
		{`{properties: {a: {}}}`, `{properties: {b: {}}}`, "x.a: removed"},
		{`{properties: {a: {}}}`, `{properties: {a: {}, b: {}}, required: [b]}`, "x: incompatible change of required"},
		{`{required: [a, b]}`, `{required: [b]}`, ""},
		{`{enum: [A]}`, `{enum: [B, A]}`, ""},
		{`{enum: [A]}`, `{}`, ""},
		{`{enum: [A, B]}`, `{enum: [A]}`, "x: incompatible change of enum"},
		{`{}`, `{enum: [A]}`, "x: incompatible change of enum"},
		{`{properties: {status: {properties: {phase: {enum: [A]}}}}}`, `{properties: {status: {properties: {phase: {enum: [A, B]}}}}}`,
			"x.status.phase: incompatible change of enum"},
		{`{default: A}`, `{default: B}`, "x: incompatible change of default"},
		{`{default: A}`, `{}`, "x: incompatible change of default"},
		{`{maxLength: 5, minLength: 2, maxItems: 1}`, `{maxLength: 6, minLength: 1}`, ""},
		{`{maxLength: 5}`, `{maxLength: 4}`, "x: incompatible change of maxLength"},
		{`{}`, `{maxItems: 4}`, "x: incompatible change of maxItems"},
		{`{minimum: 0}`, `{minimum: 1}`, "x: incompatible change of minimum"},
		{`{pattern: a}`, `{}`, ""},
		{`{pattern: a}`, `{pattern: b}`, "x: incompatible change of pattern"},
		{`{x-kubernetes-validations: [{rule: a, message: old}, {rule: b}]}`, `{x-kubernetes-validations: [{rule: a, message: new}]}`, ""},
		{`{}`, `{x-kubernetes-validations: [{rule: a}]}`, "x: incompatible change of x-kubernetes-validations"},
		{`{x-kubernetes-list-type: map}`, `{x-kubernetes-list-type: atomic}`, "x: incompatible change of x-kubernetes-list-type"},
		{`{x-kubernetes-preserve-unknown-fields: true}`, `{}`, "x: incompatible change of x-kubernetes-preserve-unknown-fields"},
		{`{items: {properties: {a: {}}}}`, `{items: {}}`, "x[].a: removed"},
		{`{additionalProperties: {type: string}}`, `{additionalProperties: {type: boolean}}`, "x[]: incompatible change of type"},
		{`{additionalProperties: {type: string}}`, `{additionalProperties: false}`, "x: incompatible change of additionalProperties"},
		{`{type: object}`, `{type: object, properties: {a: {type: string}}}`, "x.a: could hold anything before"},
		{`{properties: {a: {minimum: 0}}}`, `{properties: {a: {$ref: "#/definitions/d"}}, definitions: {d: {minimum: 0}}}`, ""},
		{`{items: {$ref: "#/definitions/d"}, definitions: {d: {}}}`, `{items: {$ref: "#/definitions/d"}, definitions: {d: {minimum: 1}}}`,
			"x[]: incompatible change of minimum"},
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
				g.Expect(breaks).To(ConsistOf(c.want))
			}
		})
	}
}
