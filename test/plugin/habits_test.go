package plugin

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "sdn.cozystack.io/address-controller/test/fixtures"
)

var _ = Describe("The plugin", func() {
	It("runs under kubectl, follows --context, and completes", func(ctx context.Context) {
		programs := k.BuildPrograms("kubectl-ipaddr")
		Expect(os.Symlink("kubectl-ipaddr", filepath.Join(programs, "kubectl_complete-ipaddr"))).To(Succeed())
		bound(Claim(ns, "web"), Address(ip1))
		shell := func(script string) (string, error) {
			return k.Bash(ctx, programs, programs, strings.ReplaceAll(script, "NS", ns))
		}
		Expect(shell(`cp "$KUBECONFIG" two; export KUBECONFIG=two
			kubectl config set-context shop --cluster=throwaway --user=throwaway --namespace=NS
			kubectl ipaddr explain claim/web --context shop`)).To(ContainSubstring("Holds " + ip1))
		Expect(shell(`kubectl __complete ipaddr explain -n NS cl`)).To(ContainSubstring("\nclaim/web\n"))
		Expect(shell(`kubectl __complete ipaddr hold ""`)).To(ContainSubstring("ip-203-0-113-1\n"))
		Expect(shell(`kubectl __complete ipaddr add --class p`)).To(ContainSubstring("\npublic\n"))
		Expect(shell(`kubectl ipaddr hold 192.0.2.9 || echo "exit $?"`)).To(HaveSuffix("exit 1\n"))
	})

	It("has an example for every command", func() {
		for _, command := range strings.Fields("usage explain audit add adopt keep hold unhold recycle assign relink") {
			Expect(ipaddr(command + " --help")).To(prints("Examples:\n  kubectl", "kubectl ipaddr "+command))
		}
	})

	DescribeTable("exits with 2 for a bad command line", func(line, cause string) { Expect(ipaddr(line)).To(fails(2, cause)) },
		Entry(nil, "usgae", "usage"),
		Entry(nil, "usage -o wide", "json, yaml"),
		Entry(nil, "add 192.0.2.1", `"class" not set`),
		Entry(nil, "add --class public", "give IPs"),
		Entry(nil, "add --class public 192.0.2.01", "leading zeros"),
		Entry(nil, "hold", "at least 1 arg"),
		Entry(nil, "hold 192.0.2.1 --dry-run=maybe", "none, client, server"),
		Entry(nil, "keep pod/web", "is not service/NAME"),
		Entry(nil, "explain web", "is not claim/NAME"),
	)
})
