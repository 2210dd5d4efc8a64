#!/bin/sh
# Regenerates every generated file, and fails if that changed any.
set -eu
cd "$(dirname "$0")/.."
generated="api config dist"
before=$(mktemp -d)
trap 'rm -rf "$before"' EXIT
# shellcheck disable=SC2086 # The list is meant to be split.
cp -R $generated "$before"

make --no-print-directory generate build-installer IMG=address-controller:dev
for folder in $generated; do
	diff -ru "$before/$folder" "$folder" || {
		echo "verify: generated files were stale, and are up to date now: commit them" >&2
		exit 1
	}
done
go mod tidy -diff
go -C examples/driver mod tidy -diff
bin/tools/helm lint --quiet --strict --kube-version 1.34.0 dist/chart --set policies.enabled=true,monitoring.enabled=true,rangeDriver.enabled=true
bin/tools/kustomize build config/samples >/dev/null
