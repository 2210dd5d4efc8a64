#!/bin/sh
# Usage: lab.sh COMMAND...
# Runs a command in network, mount and process namespaces of its own, with no route out.
# However the command or its caller ends, the kernel removes all that it started, mounted or wrote under /run.
set -eu

if [ $$ != 1 ] || [ -z "${LAB:-}" ]; then
	KUBEBUILDER_ASSETS=$("$(dirname "$0")/controlplane/ensure.sh" --with-kube-proxy)
	export KUBEBUILDER_ASSETS LAB=1 PATH="$PATH:/usr/sbin:/sbin"
	as_root=
	[ "$(id -u)" = 0 ] || as_root=--map-root-user
	exec setpriv --pdeathsig KILL unshare $as_root --net --mount --pid --fork --mount-proc --kill-child "$0" "$@"
fi

mount -t tmpfs lab /run
mkdir /run/tmp
ip link set lo up
# A missing Go module is then reported at once.
export TMPDIR=/run/tmp GOPROXY=off
exec "$@"
