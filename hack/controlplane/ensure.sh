#!/bin/sh
# Usage: ensure.sh [--with-kube-proxy]
# Prints the path of a folder that holds etcd, kube-apiserver,
# kube-controller-manager and kubectl, and fills that folder first if need be.
# Progress goes to stderr.
#
# CONTROL_PLANE=conda or CONTROL_PLANE=go picks a source. Without it the order
# is KUBEBUILDER_ASSETS, an earlier download or build, conda-forge, Go modules.
set -eu

conda_version=1.34.3
programs="etcd kube-apiserver kube-controller-manager kubectl"
conda_packages="kubernetes-server=$conda_version kubernetes-client=$conda_version etcd"
if [ "${1:-}" = --with-kube-proxy ]; then
	programs="$programs kube-proxy"
	conda_packages="$conda_packages kubernetes-node=$conda_version"
fi

here=$(cd "$(dirname "$0")" && pwd)
store=$(cd "$here/../.." && pwd)/bin/controlplane
go_version=$(awk '$1 == "k8s.io/kubernetes" { print substr($2, 2) }' "$here/go.mod")
conda_dir=$store/conda-$conda_version
go_dir=$store/go-$go_version

say() { echo "control plane: $*" >&2; }

has_all() {
	for program in $programs; do
		[ -x "$1/$program" ] || return 1
	done
}

from_conda() {
	say "downloading Kubernetes $conda_version and etcd from conda-forge (once, under a minute)"
	# shellcheck disable=SC2086 # The list is meant to be split.
	micromamba create --yes --quiet --prefix "$work/env" --override-channels --channel conda-forge $conda_packages >&2 || return 1
	for program in $programs; do
		cp "$work/env/bin/$program" "$work/" || return 1
	done
	rm -rf "$work/env"
}

from_go() {
	say "building Kubernetes $go_version and etcd from Go modules (once, about ten minutes on two cores)"
	minor=$(echo "$go_version" | cut -d. -f2)
	# Unstamped binaries call themselves v0.0.0.
	ldflags="-s -w"
	for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
		ldflags="$ldflags -X $package.gitVersion=v$go_version -X $package.gitMajor=1 -X $package.gitMinor=$minor"
	done
	for program in $programs; do
		package=k8s.io/kubernetes/cmd/$program
		[ "$program" != etcd ] || package=go.etcd.io/etcd/server/v3
		say "compiling $program"
		CGO_ENABLED=0 go -C "$here" build -buildvcs=false -ldflags "$ldflags" -o "$work/$program" "$package" || return 1
	done
}

# provide DIR FILLER works in a scratch folder, so that an interrupted run
# leaves nothing that looks finished.
provide() {
	if ! has_all "$1"; then
		mkdir -p "$store" "$1"
		work=$(mktemp -d "$store/partial.XXXXXX")
		trap 'rm -rf "$work"' EXIT
		trap 'exit 130' INT TERM
		if ! "$2"; then
			rm -rf "$work"
			return 1
		fi
		mv -f "$work"/* "$1/" || return 1
	fi
	echo "$1"
}

case ${CONTROL_PLANE:-} in
conda) provide "$conda_dir" from_conda ;;
go) provide "$go_dir" from_go ;;
"")
	if [ -n "${KUBEBUILDER_ASSETS:-}" ]; then
		if has_all "$KUBEBUILDER_ASSETS"; then
			cd "$KUBEBUILDER_ASSETS" && pwd
			exit
		fi
		say "not using KUBEBUILDER_ASSETS: $KUBEBUILDER_ASSETS lacks one of $programs"
	fi
	if has_all "$conda_dir" || { ! has_all "$go_dir" && command -v micromamba >/dev/null; }; then
		provide "$conda_dir" from_conda && exit
		say "the download from conda-forge failed"
	fi
	provide "$go_dir" from_go
	;;
*)
	say "CONTROL_PLANE is '$CONTROL_PLANE'; use conda or go, or leave it unset"
	exit 2
	;;
esac
