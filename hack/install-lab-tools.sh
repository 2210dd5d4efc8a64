#!/bin/sh
# Installs the Debian packages that the suites of the lab and the race detector need. It leaves alone a program
# that is there already, and removes nothing: Debian's runc conflicts with the one that comes with Docker.
set -eu
PATH=$PATH:/usr/sbin:/sbin
packages=''
for need in unshare=util-linux setpriv=util-linux ip=iproute2 nft=nftables bird=bird2 buildah=buildah runc=runc; do
	command -v "${need%=*}" >/dev/null || packages="$packages ${need#*=}"
done
command -v gcc >/dev/null || packages="$packages gcc libc6-dev"
[ -n "$packages" ] || exit 0

echo "installing$packages"
apt-get -qq update
# shellcheck disable=SC2086 # The list is meant to be split.
DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends --no-remove $packages

# The package starts BIRD on the machine's own network. The lab runs one of its own.
case $packages in
*bird2*) [ ! -d /run/systemd/system ] || systemctl disable --now bird ;;
esac
