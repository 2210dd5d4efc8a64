#!/bin/sh
# Usage: release.sh VERSION IMAGE HOMEPAGE PLATFORM...
# Fills bin/release with the bundles, the chart, the programs and the krew manifest of one release.
set -eu
cd "$(dirname "$0")/.."
version=$1 image=$2 homepage=$3
shift 3
case $version/$image/$homepage in
v[0-9]*.[0-9]*.[0-9]*/*:"$version"/https://*) ;;
*)
	echo "release: pass a VERSION such as v0.1.0, an IMG with that tag, and the repository's URL as HOMEPAGE" >&2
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

krew() { sed -n "$1" config/krew/ipaddr.yaml | sed "s|\${VERSION}|$version|; s|\${HOMEPAGE}|$homepage|; $2" >>"$out/ipaddr.yaml"; }
krew '2,/^  platforms:/p' ''
for platform; do
	os=${platform%/*} arch=${platform#*/}
	folder=$work/$os-$arch
	GOOS=$os GOARCH=$arch make --no-print-directory build VERSION="$version" BIN="$folder"
	cp LICENSE "$folder"
	archive=address-controller_${version}_${os}_$arch.tar.gz
	tar -czf "$out/$archive" -C "$folder" .
	sum=$(sha256sum "$out/$archive" | cut -d ' ' -f 1)
	# shellcheck disable=SC2016 # That is sed's last line.
	krew '/^  - selector:/,$p' "s|\${OS}|$os|; s|\${ARCH}|$arch|; s|\${ARCHIVE}|$archive|; s|\${SHA256}|$sum|"
done
cd "$out"
sha256sum -- * >"$work/checksums.txt"
mv "$work/checksums.txt" .
