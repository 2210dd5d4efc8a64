// Package daemon is the start-up of a controller process: kubebuilder's flags,
// and a check that the cluster has what the process needs.
package daemon

import (
	"crypto/tls"
	"flag"
	"fmt"
	"path/filepath"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// off is the value of an address flag that turns its server off.
const off = "0"

// flags are those that every controller process has.
type flags struct {
	metricsAddress string
	metricsSecure  bool
	metricsCertDir string
	probeAddress   string
	leaderElect    bool
	leaseName      string
	leaseNamespace string
	logging        zap.Options
}

// newFlags adds the flags to the command line.
func newFlags(leaseName string) *flags {
	f := &flags{leaseName: leaseName}
	flag.StringVar(&f.metricsAddress, "metrics-bind-address", off, "Address of the metrics endpoint, such as :8443. 0 turns it off.")
	flag.BoolVar(&f.metricsSecure, "metrics-secure", true, "Serve metrics over HTTPS, and only to clients that the cluster authorizes.")
	flag.StringVar(&f.metricsCertDir, "metrics-cert-path", "",
		"Folder with tls.crt and tls.key for the metrics endpoint. Without it the certificate is self-signed.")
	flag.StringVar(&f.probeAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz. 0 turns them off.")
	flag.BoolVar(&f.leaderElect, "leader-elect", false, "Work only while holding a lease. Required whenever two instances can run at once.")
	flag.StringVar(&f.leaseNamespace, "leader-election-namespace", "",
		"Namespace of the lease. Defaults to the pod's, or to that of the kubeconfig's context.")
	f.logging.BindFlags(flag.CommandLine)
	return f
}

// options starts logging, and returns the manager options that the parsed flags ask for.
func (f *flags) options() (manager.Options, error) {
	logger := zap.New(zap.UseFlagOptions(&f.logging))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	if f.leaderElect && f.leaseNamespace == "" {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = flag.Lookup(config.KubeconfigFlagName).Value.String()
		var err error
		if f.leaseNamespace, _, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).Namespace(); err != nil {
			return manager.Options{}, fmt.Errorf("finding the lease's namespace: %w", err)
		}
	}
	// controller-runtime would sign its own certificate instead, and say nothing.
	if f.metricsCertDir != "" && f.metricsSecure && f.metricsAddress != off {
		if _, err := tls.LoadX509KeyPair(filepath.Join(f.metricsCertDir, "tls.crt"), filepath.Join(f.metricsCertDir, "tls.key")); err != nil {
			return manager.Options{}, fmt.Errorf("reading --metrics-cert-path: %w", err)
		}
	}
	options := manager.Options{
		Metrics:                 metricsserver.Options{BindAddress: f.metricsAddress, SecureServing: f.metricsSecure, CertDir: f.metricsCertDir},
		Cache:                   cache.Options{NewInformer: NewPagingInformer},
		HealthProbeBindAddress:  f.probeAddress,
		LeaderElection:          f.leaderElect,
		LeaderElectionID:        f.leaseName,
		LeaderElectionNamespace: f.leaseNamespace,
		// Safe because the process exits as soon as the manager has stopped.
		LeaderElectionReleaseOnCancel: true,
	}
	if f.metricsSecure {
		options.Metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	return options, nil
}

// rights returns the rights that these flags call for.
func (f *flags) rights() []authorizationv1.ResourceAttributes {
	var rights []authorizationv1.ResourceAttributes
	if f.leaderElect {
		lease := authorizationv1.ResourceAttributes{Group: "coordination.k8s.io", Resource: "leases", Namespace: f.leaseNamespace, Verb: "create"}
		rights = append(rights, lease)
		lease.Name = f.leaseName
		for _, lease.Verb = range []string{"get", "update"} {
			rights = append(rights, lease)
		}
	}
	if f.metricsSecure && f.metricsAddress != off {
		rights = append(rights,
			authorizationv1.ResourceAttributes{Group: "authentication.k8s.io", Resource: "tokenreviews", Verb: "create"},
			authorizationv1.ResourceAttributes{Group: "authorization.k8s.io", Resource: "subjectaccessreviews", Verb: "create"})
	}
	return rights
}
