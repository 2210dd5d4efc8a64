#!/bin/sh
# Usage: dist.sh IMAGE FOLDER
# Writes the bundles and the chart's generated files from config/, their one source.
set -eu
cd "$(dirname "$0")/.."
image=$1 dist=$2 kustomize=bin/tools/kustomize
generated=$dist/chart/generated
mkdir -p "$generated"

hack/render.sh config/default "$image" >"$dist/install.yaml"
hack/render.sh config/range-driver "$image" >"$dist/range-driver.yaml"
$kustomize build config/policies >"$dist/policies.yaml"
$kustomize build config/keep-attached >"$dist/keep-attached.yaml"
sed 's|^apiVersion: admissionregistration.k8s.io/v1$|&beta1|' "$dist/keep-attached.yaml" >"$dist/keep-attached-v1beta1.yaml"

# without KINDS drops the documents of those kinds.
without() {
	awk -v kinds="^kind: ($1)$" '
		function flush() { if (!drop && text != "") printf "---\n%s", text; text = ""; drop = 0 }
		$0 == "---" { flush(); next }
		$0 ~ kinds { drop = 1 }
		{ text = text $0 "\n" }
		END { flush() }'
}
$kustomize build config/crd | awk '{ print } $0 == "  annotations:" { print "    helm.sh/resource-policy: keep" }' >"$generated/crds.yaml"
$kustomize build config/core | without 'Namespace|Deployment' >"$generated/core.yaml"
$kustomize build config/range-driver | without Deployment >"$generated/range-driver.yaml"
$kustomize build config/monitoring >"$generated/monitoring.yaml"
cp "$dist/policies.yaml" "$generated/policies.yaml"
cp "$dist/keep-attached.yaml" "$generated/keep-attached.yaml"
