#!/bin/sh
# Usage: release.sh VERSION IMAGE PLATFORM...
# Fills bin/release with the bundles, the chart and the programs of one release.
set -eu
cd "$(dirname "$0")/.."
version=$1 image=$2
shift 2
case $version/$image in
v[0-9]*.[0-9]*.[0-9]*/*:"$version") ;;
*)
	echo "release: pass a VERSION such as v0.1.0, and an IMG with that tag" >&2
	exit 2
	;;
esac
out=$PWD/bin/release work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$out"
mkdir -p "$out"

cp -R dist/chart "$work/chart"
hack/dist.sh "$image" "$work"
cp "$work"/*.yaml "$out"
sed "s|^  repository: .*|  repository: ${image%:*}|" dist/chart/values.yaml >"$work/chart/values.yaml"
bin/tools/helm package "$work/chart" --version "${version#v}" --app-version "$version" --destination "$out"

for platform; do
	os=${platform%/*} arch=${platform#*/}
	folder=$work/$os-$arch
	GOOS=$os GOARCH=$arch make --no-print-directory build VERSION="$version" BIN="$folder"
	cp LICENSE "$folder"
	tar -czf "$out/address-controller_${version}_${os}_$arch.tar.gz" -C "$folder" .
done
cd "$out"
sha256sum -- * >"$work/checksums.txt"
mv "$work/checksums.txt" .
