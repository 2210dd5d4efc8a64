# The image that docker-build makes and deploy runs. None is published.
IMG ?= address-controller:dev
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unreleased)
CONTAINER_TOOL ?= docker
KUBECTL ?= kubectl

SHELL = /usr/bin/env bash -o pipefail
.SHELLFLAGS = -ec
.DEFAULT_GOAL = help
export CGO_ENABLED = 0

CONTROLLER_GEN = bin/tools/controller-gen
KUSTOMIZE = bin/tools/kustomize
GOLANGCI_LINT = bin/tools/golangci-lint

.PHONY: help
help: ## Show the targets.
	@awk -F ':.*## ' '/^##@/ { printf "\n%s\n", substr($$0, 5) } /^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

##@ Try it

.PHONY: demo
demo: build control-plane ## Show the main flows on a throwaway local control plane.
	@go build -o bin/demo ./hack/demo && exec bin/demo

.PHONY: playground
playground: build control-plane ## Start a throwaway local control plane with the manager, until Ctrl-C.
	@go build -o bin/demo ./hack/demo && exec bin/demo -playground

.PHONY: control-plane
control-plane: ## Get etcd, kube-apiserver, kube-controller-manager and kubectl.
	@hack/controlplane/ensure.sh >/dev/null

##@ Develop

.PHONY: build
build: ## Build bin/manager.
	go build -ldflags '-X main.version=$(VERSION)' -o bin/manager ./cmd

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
verify: $(CONTROLLER_GEN) $(KUSTOMIZE) ## Fail if generated files or go.mod are stale, or config/ does not build.
	hack/verify.sh

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Run golangci-lint on all code, tests too.
	$(GOLANGCI_LINT) run

.PHONY: vet
vet: ## Run go vet.
	go vet ./...

# One package at a time, since each suite starts a control plane.
.PHONY: test
test: control-plane ## Run all tests. Pass go test flags in ARGS.
	go test -p 1 -count 1 -timeout 25m ./... $(ARGS)

.PHONY: test-race
test-race: control-plane ## Run all tests under the race detector, which needs a C compiler.
	CGO_ENABLED=1 go test -race -p 1 -count 1 -timeout 45m ./... $(ARGS)

DURATION ?= 20m
.PHONY: soak
soak: control-plane ## Run random histories from fresh seeds for DURATION.
	go test -count 1 -timeout 0 -v ./test/fault -soak $(DURATION) -ginkgo.focus soak $(ARGS)

.PHONY: bench
bench: build control-plane ## Compare with Kubernetes' volume binder, on Linux. ARGS=-help has the options.
	@go build -o bin/bench ./test/perf && exec bin/bench $(ARGS)

##@ Deploy to the cluster of your kubeconfig

.PHONY: docker-build
docker-build: ## Build the image IMG.
	$(CONTAINER_TOOL) build --build-arg VERSION=$(VERSION) -t $(IMG) .

.PHONY: install
install: ## Install or update the CRDs.
	$(KUBECTL) apply --server-side --force-conflicts -f config/crd/bases

.PHONY: deploy
deploy: $(KUSTOMIZE) ## Install the CRDs and run the manager from the image IMG.
	hack/render.sh config/default '$(IMG)' | $(KUBECTL) apply --server-side --force-conflicts -f -

.PHONY: undeploy
undeploy: $(KUSTOMIZE) ## Remove the manager. The CRDs stay, and so every address.
	$(KUSTOMIZE) build config/core | $(KUBECTL) delete --ignore-not-found -f -

# Each tool is pinned in a module of its own.
bin/tools/%: hack/tools/%/go.mod hack/tools/%/go.sum
	@echo "building $* (once)"
	@go -C hack/tools/$* build -o $(CURDIR)/$@ $$(awk '$$1 == "tool" { print $$2 }' $<)
