#!/bin/sh
# Usage: require.sh [--root] PROGRAM=PACKAGE...
# Says what this machine lacks for a suite that runs in the lab, and fails if that is anything.
set -eu
fail() {
	echo "lab: $*" >&2
	exit 1
}
PATH=$PATH:/usr/sbin:/sbin

[ "$(uname -s)" = Linux ] || fail "this suite needs Linux, for its network namespaces"
if [ "$1" = --root ]; then
	shift
	[ "$(id -u)" = 0 ] || fail "this suite needs root, to run containers as the image's user"
fi

programs='' packages=''
for need in unshare=util-linux setpriv=util-linux "$@"; do
	if ! command -v "${need%=*}" >/dev/null; then
		programs="$programs ${need%=*}" packages="$packages ${need#*=}"
	fi
done
[ -z "$programs" ] || fail "missing programs:$programs. On Debian, run: apt-get install$packages"

if [ "$(id -u)" != 0 ] && ! unshare --map-root-user --net --mount true; then
	fail "this machine does not let you create user namespaces: run the suite as root"
fi
