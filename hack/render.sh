#!/bin/sh
# Usage: render.sh KUSTOMIZATION IMAGE
# Builds a kustomization with the given image, and edits no tracked file.
set -eu
cd "$(dirname "$0")/.."
kustomize=$PWD/bin/tools/kustomize
overlay=$(mktemp -d bin/overlay.XXXXXX)
trap 'rm -rf "$overlay"' EXIT
(cd "$overlay" && "$kustomize" create --resources "../../$1" && "$kustomize" edit set image "address-controller=$2")
"$kustomize" build "$overlay"
