# The image that docker-build makes and deploy runs. None is published.
IMG ?= address-controller:dev
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unreleased)
CONTAINER_TOOL ?= docker
KUBECTL ?= kubectl
BIN ?= bin
IMAGE_PLATFORMS ?= linux/amd64,linux/arm64
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# The commit of the release that test-upgrade and test-compat start from.
RELEASED ?= d865d96

SHELL = /usr/bin/env bash -o pipefail
.SHELLFLAGS = -ec
.DEFAULT_GOAL = help
export CGO_ENABLED = 0

CONTROLLER_GEN = bin/tools/controller-gen
KUSTOMIZE = bin/tools/kustomize
HELM = bin/tools/helm
METALLB = bin/tools/metallb
SPEAKER = bin/tools/metallb-speaker
PROMETHEUS = bin/tools/prometheus
PROMETHEUS_OPERATOR = bin/tools/prometheus-operator
APIDIFF = bin/tools/apidiff
GOLANGCI_LINT = bin/tools/golangci-lint
RELEASED_DIR = bin/released/$(RELEASED)

.PHONY: help
help: ## Show the targets.
	@awk -F ':.*## ' '/^##@/ { printf "\n%s\n", substr($$0, 5) } /^[a-z-]+:.*## / { printf "  %-19s %s\n", $$1, $$2 }' Makefile

##@ Try it

.PHONY: demo
demo: build control-plane ## Show the main flows on a throwaway local control plane.
	@go build -o bin/demo ./hack/demo && exec bin/demo

.PHONY: demo-metallb
demo-metallb: build control-plane $(METALLB) ## Show an IP moving between Services, with the driver and MetalLB's controller.
	@go build -o bin/demo ./hack/demo && exec bin/demo -metallb

.PHONY: playground
playground: build control-plane ## Start a throwaway local control plane with the manager, until Ctrl-C.
	@go build -o bin/demo ./hack/demo && exec bin/demo -playground

.PHONY: playground-metallb
playground-metallb: build control-plane $(METALLB) ## Do the same with the driver and MetalLB's controller.
	@go build -o bin/demo ./hack/demo && exec bin/demo -playground -metallb

.PHONY: control-plane
control-plane: ## Get etcd, kube-apiserver, kube-controller-manager and kubectl.
	@hack/controlplane/ensure.sh >/dev/null

##@ Develop

.PHONY: build
build: ## Build manager, range-driver, kubectl-ipaddr and conformance, in bin/.
	go build -ldflags '-X main.version=$(VERSION)' -o $(BIN)/manager ./cmd
	go build -ldflags '-X main.version=$(VERSION)' -o $(BIN)/ ./cmd/range-driver ./cmd/kubectl-ipaddr
	go build -o $(BIN)/conformance ./cmd/conformance

.PHONY: run
run: build ## Run the manager against the cluster of your kubeconfig. Pass flags in ARGS.
	bin/manager $(ARGS)

.PHONY: manifests
manifests: $(CONTROLLER_GEN) ## Generate the CRDs and the manager's role.
	$(CONTROLLER_GEN) crd paths=./api/... output:crd:artifacts:config=config/crd/bases
	$(CONTROLLER_GEN) rbac:roleName=manager paths=./internal/controller/... output:rbac:artifacts:config=config/rbac

.PHONY: generate
generate: $(CONTROLLER_GEN) ## Generate the DeepCopy methods.
	$(CONTROLLER_GEN) object paths=./api/...

.PHONY: verify
verify: $(CONTROLLER_GEN) $(KUSTOMIZE) $(HELM) ## Fail if generated files, dist/ or go.mod are stale.
	hack/verify.sh

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Run golangci-lint on all code, tests too.
	$(GOLANGCI_LINT) run
	cd examples/driver && $(CURDIR)/$(GOLANGCI_LINT) run --config $(CURDIR)/.golangci.yml

.PHONY: vet
vet: ## Run go vet.
	go vet -tags lab,released ./...
	go -C examples/driver vet ./...

# RACE=1 turns on the race detector, which needs a C compiler, for the unit, integration and driver suites.
# With it, go test would vet all dependencies a second time.
RACE_TEST = $(if $(RACE),CGO_ENABLED=1 go test -race -vet=off,go test) -count 1 -timeout 25m
UNIT = ./api/... ./cmd/... ./internal/... ./pkg/...
# The helpers' own tests are not in test-unit, because linking them would add seconds to each run.
HELPERS = ./test/compat ./test/invariants ./test/lab ./test/wiretap
# Whatever no other line of the targets below runs.
OTHER = $(filter-out $(shell go list $(UNIT) $(HELPERS) ./test/integration ./test/metallb ./test/driver ./test/conformance ./test/fault),$(shell go list ./...))

.PHONY: test-unit
test-unit: ## Run the unit tests, which need no control plane, in seconds.
	$(RACE_TEST) $(UNIT) $(ARGS)

# The integration and MetalLB suites wait half of the time, so they run side by side.
# The others run one at a time, since some of their specs have time limits.
.PHONY: test
test: test-unit control-plane $(HELM) $(KUSTOMIZE) $(METALLB) ## Run the tests that need only Go and make, but for test-driver and test-in-use. Pass go test flags in ARGS.
	$(RACE_TEST) $(HELPERS) $(ARGS)
	$(RACE_TEST) ./test/integration ./test/metallb -ginkgo.label-filter '!sweep && !in-use' $(ARGS)
	@echo 'go test of the other packages'
	@go test -p 1 -count 1 -timeout 25m $(OTHER) $(ARGS)
	@$(MAKE) --no-print-directory test-fault

# The library's specs mostly wait for a slow cloud, so they run beside the sweep.
.PHONY: test-driver
test-driver: control-plane $(METALLB) ## Test the driver library, the example driver and the conformance suite, and strike the range driver at every write.
	$(RACE_TEST) ./test/metallb -ginkgo.label-filter sweep $(ARGS) & sweep=$$!; \
	$(RACE_TEST) ./test/driver $(ARGS) || { wait; exit 1; }; wait $$sweep
	go test -count 1 -timeout 25m ./test/conformance $(ARGS)

.PHONY: test-in-use
test-in-use: control-plane $(METALLB) ## Test the range driver and migrate on clusters as people run them.
	$(RACE_TEST) ./test/metallb -ginkgo.label-filter in-use $(ARGS)

# The specs that wait for a lease to run out use little CPU, so they run beside the rest.
.PHONY: test-fault
test-fault: control-plane ## Run the quick fault tests alone.
	go test -count 1 ./test/fault -ginkgo.label-filter leases $(ARGS) & leases=$$!; \
	go test -count 1 ./test/fault -ginkgo.label-filter '!leases' $(ARGS) || { wait; exit 1; }; wait $$leases

.PHONY: test-race
test-race: control-plane $(HELM) $(KUSTOMIZE) $(METALLB) ## Run all of test, test-driver and test-in-use under the race detector, which needs a C compiler.
	CGO_ENABLED=1 go test -race -p 1 -count 1 -timeout 45m ./... $(ARGS)

.PHONY: test-alerts
test-alerts: ## Test the alerts and the dashboard's queries with promtool.
	hack/test-alerts.sh

# A suite in the lab cannot download anything, so its target first builds all that it runs.
LAB_TEST = go test -tags lab -exec $(CURDIR)/hack/lab.sh -count 1 -timeout 25m -v

.PHONY: test-packets
test-packets: lab-tools lab-control-plane build $(METALLB) $(SPEAKER) ## Send real packets to claimed IPs, in a lab of network namespaces.
	$(LAB_TEST) ./test/packets $(ARGS)

.PHONY: test-upgrade
test-upgrade: lab-tools lab-control-plane build $(METALLB) $(SPEAKER) $(HELM) $(RELEASED_DIR) ## Upgrade from the release and roll back, under traffic.
	RELEASED_DIR=$(CURDIR)/$(RELEASED_DIR) $(LAB_TEST) ./test/upgrade $(ARGS)

.PHONY: test-image
test-image: image-tools lab-control-plane $(HELM) $(PROMETHEUS) $(PROMETHEUS_OPERATOR) ## Build the image, run it under runc, and scrape it with Prometheus.
	go mod download
	$(LAB_TEST) ./test/image -ginkgo.grace-period 1s $(ARGS)

.PHONY: test-compat
test-compat: manifests build $(APIDIFF) $(HELM) $(RELEASED_DIR) ## Fail on a change that breaks users of the release.
	RELEASED_DIR=$(CURDIR)/$(RELEASED_DIR) go test -tags released -count 1 ./test/compat $(ARGS)

.PHONY: lab-control-plane lab-tools image-tools
lab-control-plane:
	@hack/controlplane/ensure.sh --with-kube-proxy >/dev/null
lab-tools:
	@hack/require.sh ip=iproute2 nft=nftables bird=bird2
image-tools:
	@hack/require.sh --root ip=iproute2 buildah=buildah runc=runc

bin/released/%:
	hack/build-released.sh $* $@

DURATION ?= 20m
.PHONY: soak
soak: control-plane ## Run random histories from fresh seeds for DURATION.
	go test -count 1 -timeout 0 -v ./test/fault -soak $(DURATION) -ginkgo.focus soak $(ARGS)

.PHONY: bench
bench: build control-plane ## Compare with Kubernetes' volume binder, on Linux. ARGS=-help has the options.
	@go build -o bin/bench ./test/perf && exec bin/bench $(ARGS)

##@ Package

.PHONY: build-installer
build-installer: manifests $(KUSTOMIZE) ## Write the bundles in dist/ for the image IMG, and the chart's generated files.
	hack/dist.sh '$(IMG)' dist

.PHONY: docker-build
docker-build: ## Build the image IMG.
	$(CONTAINER_TOOL) build --build-arg VERSION=$(VERSION) -t $(IMG) .

.PHONY: docker-buildx
docker-buildx: ## Build the image IMG for IMAGE_PLATFORMS, and push it.
	$(CONTAINER_TOOL) buildx build --push --platform $(IMAGE_PLATFORMS) --build-arg VERSION=$(VERSION) -t $(IMG) .

.PHONY: release-files
release-files: $(KUSTOMIZE) $(HELM) ## Fill bin/release for VERSION, IMG, HOMEPAGE and PLATFORMS.
	hack/release.sh '$(VERSION)' '$(IMG)' '$(HOMEPAGE)' $(PLATFORMS)

##@ Deploy to the cluster of your kubeconfig

.PHONY: install
install: ## Install or update the CRDs.
	$(KUBECTL) apply --server-side --force-conflicts -f config/crd/bases

.PHONY: deploy
deploy: $(KUSTOMIZE) ## Install the CRDs and run the manager from the image IMG.
	hack/render.sh config/default '$(IMG)' | $(KUBECTL) apply --server-side --force-conflicts -f -

.PHONY: undeploy
undeploy: $(KUSTOMIZE) ## Remove the manager, the driver and the policies. The CRDs stay, and so every address.
	$(KUBECTL) delete --ignore-not-found -f dist/range-driver.yaml -f dist/policies.yaml
	$(KUBECTL) delete --ignore-not-found clusterrolebinding address-controller-metrics-scraper
	$(KUSTOMIZE) build config/core | $(KUBECTL) delete --ignore-not-found -f -

# Programs that must work together share a module. Prometheus is built here since Debian's cannot discover Kubernetes' targets.
$(METALLB): BUILD = go.universe.tf/metallb/controller
$(SPEAKER): BUILD = go.universe.tf/metallb/speaker
$(METALLB) $(SPEAKER): hack/tools/metallb/go.mod hack/tools/metallb/go.sum
$(PROMETHEUS): BUILD = -tags remove_all_sd,enable_kubernetes_sd github.com/prometheus/prometheus/cmd/prometheus
$(PROMETHEUS_OPERATOR): BUILD = github.com/prometheus-operator/prometheus-operator/cmd/operator
$(PROMETHEUS) $(PROMETHEUS_OPERATOR): hack/tools/prometheus/go.mod hack/tools/prometheus/go.sum
$(METALLB) $(SPEAKER) $(PROMETHEUS) $(PROMETHEUS_OPERATOR):
	@echo "building $(@F) (once)"
	@go -C $(<D) build -o $(CURDIR)/$@ $(BUILD)

# Every other tool is pinned in a module of its own.
bin/tools/%: hack/tools/%/go.mod hack/tools/%/go.sum
	@echo "building $* (once)"
	@go -C hack/tools/$* build -o $(CURDIR)/$@ $$(awk '$$1 == "tool" { print $$2 }' $<)
