#!/bin/sh
# Usage: build-released.sh COMMIT FOLDER
# Unpacks a release from git and builds its programs. Its bundles then name the image address-controller:released.
set -eu
cd "$(dirname "$0")/.."
commit=$1 folder=$2
if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
	echo "released: this checkout lacks the commit $commit; in a shallow clone, run git fetch --unshallow" >&2
	exit 1
fi

# An interrupted run must leave nothing that looks finished.
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.partial.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
git archive "$commit" | tar -x -C "$work"
make --no-print-directory -C "$work" build BIN=bin VERSION=released
sed -i.dev 's|image: address-controller:dev$|image: address-controller:released|' "$work"/dist/*.yaml
rm "$work"/dist/*.dev
mv "$work" "$folder"
