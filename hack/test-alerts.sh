#!/bin/sh
# Tests the alerts with promtool, and has it parse the dashboard's queries.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# promtool cannot be built as a Go tool, so it is unpacked from the distribution's package.
fetch_promtool() {
	if ! command -v apt-get >/dev/null; then
		echo "test-alerts: install promtool, which comes with Prometheus" >&2
		exit 1
	fi
	echo "fetching promtool (once)" >&2
	# Package lists of our own, so that this needs no root.
	mkdir -p bin/tools "$work/lists/partial"
	apt="apt-get -qq -o Dir::State::Lists=$work/lists -o Dir::Cache=$work -o APT::Sandbox::User=$(id -un)"
	(cd "$work" && $apt update && { $apt download promtool 2>/dev/null || $apt download prometheus; } && dpkg-deb -x ./*.deb root)
	cp "$work/root/usr/bin/promtool" bin/tools/
}
PATH=$PATH:$PWD/bin/tools
command -v promtool >/dev/null || fetch_promtool

# A PrometheusRule's spec is a rule file.
sed '1,/^spec:/d' config/monitoring/alerts.yaml >"$work/alerts.yaml"
{
	printf 'groups:\n- name: dashboard\n  rules:\n'
	awk '/"expr":/ { sub(/^ *"expr": /, ""); sub(/,$/, ""); printf "  - {record: line%d, expr: %s}\n", NR, $0 }' config/monitoring/dashboard.json
} >"$work/dashboard.yaml"
cp test/alerts/alerts_test.yaml "$work"
cd "$work"
promtool check rules alerts.yaml dashboard.yaml
promtool test rules alerts_test.yaml
