# TESTFLAGS=-race needs a C compiler, so it is not the default. Suites spend half
# their time waiting for servers, so two run on each core; TESTFLAGS=-p=N overrides that.
TESTFLAGS ?=
PACKAGES ?= ./...

COMMANDS := $(wildcard ./cmd/* ./extensions/*/cmd/*)
TOOLS := $(CURDIR)/bin/tools

# Debian keeps the name servers there, off an ordinary user's PATH.
export PATH := $(PATH):/usr/sbin

.DEFAULT_GOAL := help
.PHONY: help demo build quick test check check-format check-tidy check-generated vet lint generate
.PHONY: build-gardener conformance bench check-gardener soak dist image apidiff

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: ## Create a DNS record, move it between two clusters and delete it
	@hack/slow "Building trellis" go build -o bin/ ./cmd/trellis
	@bin/trellis demo

build: ## Build every binary into bin/
	@hack/slow "Building $(notdir $(COMMANDS))" go build -o bin/ $(COMMANDS)

quick: ## Run the tests that need no server, unless Go's cache has their result (takes PACKAGES and TESTFLAGS)
	@PACKAGES="$(PACKAGES)" hack/test -short -skip='^Example(PlanMove|StartSeed)$$' $(TESTFLAGS)

test: ## Run all the tests (takes PACKAGES and TESTFLAGS)
	@for server in named knotd pdns_server; do command -v $$server >/dev/null || echo "$$server is not on PATH, so its specs cannot run; see CONTRIBUTING.md"; done
	@hack/slow "Finding kube-apiserver and etcd" go run ./hack/assets
	@PACKAGES="$(PACKAGES)" hack/test -count=1 -timeout=20m -p=$$((2 * $$(getconf _NPROCESSORS_ONLN))) $(TESTFLAGS)

build-gardener:
	@hack/slow "Building Gardener's library" go -C test/gardener build ./internal/...
	@hack/slow "Building gardener-resource-manager and machine-controller-manager" go -C test/gardener build -ldflags='-s -w' -o ../../bin/test/gardener-tools/ tool
	@hack/slow "Building gardener-apiserver and the tests" go -C test/gardener list -test -export -f '' ./... >/dev/null

conformance: build-gardener ## Have Gardener's own code drive and judge the extensions (takes TESTFLAGS)
	@hack/slow "Finding kube-apiserver and etcd" go run ./hack/assets
	go -C test/gardener/conformance test -vet=off -count=1 -timeout=30m $(TESTFLAGS)
	go -C test/gardener test -vet=off -count=1 ./sweep ./parity ./garden ./bench

bench: ## Race Gardener's library, for 20 to 30 minutes (takes BENCHFLAGS; try --help)
	@hack/slow "Building the benchmark" go -C test/gardener build -o ../../bin/bench/ ./bench/...
	@cd test/gardener && ../../bin/bench/bench $(BENCHFLAGS)

soak: ## Run the model test with fresh seeds; then move, restore and kill for 10 minutes, on three clusters and BIND (takes SOAK_TIME)
	TRELLIS_SOAK=1 go test -count=1 -timeout=0 -v ./pkg/actuator/actuatortest -run=RandomHistories
	TRELLIS_SOAK=1 go test -count=1 -timeout=0 ./extensions/dns -ginkgo.focus="faults at each request"
	SOAK_TIME=$(or $(SOAK_TIME),10m) go -C extensions/dns/internal/soak test -count=1 -timeout=0 -ginkgo.timeout=168h $(TESTFLAGS)

dist: ## Write binaries, charts and checksums into dist/ (takes VERSION, PLATFORMS, IMAGE_REGISTRY, PUSH, DNS_TYPES, CNI_TYPES)
	@hack/dist

image: ## Write OCI images into dist/images, without Docker (takes VERSION, PLATFORMS, IMAGES, IMAGE_REGISTRY, PUSH)
	@hack/images

apidiff: ## Check that the public API still serves programs written against the released commits, or BASE=COMMIT
	@hack/apidiff "$(BASE)"

check: check-format check-tidy check-generated vet lint ## Check formatting, go.mod and generated files; vet and lint

check-format:
	@files=$$(gofmt -l $(filter-out bin/ dist/,$(wildcard */))) && [ -z "$$files" ] || { echo "Run gofmt -w on:" $$files; exit 1; }

check-tidy:
	@for module in $$(find . -name go.mod -not -path './bin/*' -not -path './dist/*' -not -path '*/testdata/*'); do \
		go -C "$${module%/*}" mod tidy -diff || { echo "Run go mod tidy in $${module%/*}"; exit 1; }; \
	done

check-generated:
	@hack/unchanged $(MAKE) --no-print-directory generate

vet:
	go vet $(PACKAGES)
	go -C hack/image vet .
	go -C hack/otlpsink vet .

lint:
	hack/golangci-lint run --allow-parallel-runners $(PACKAGES)

# The linter's cache goes by the go.mod of the folder that it runs in. From here, in a workspace, it knows Kubernetes already.
check-gardener: ## Lint test/gardener, a module of its own that is slow to compile
	mkdir -p bin/workspace && cd bin/workspace && rm -f go.work && go work init ../.. ../../test/gardener
	GOWORK="$(CURDIR)/bin/workspace/go.work" hack/golangci-lint run --allow-parallel-runners ./test/gardener/...

generate: ## Regenerate CRDs, deep copies and mocks
	@hack/slow "Building the generators" go -C hack/tools build -o "$(TOOLS)/" tool
	PATH="$(TOOLS):$$PATH" go generate ./...
	PATH="$(TOOLS):$$PATH" mockgen -typed -source=pkg/actuator/actuator.go -destination=pkg/actuator/mock/zz_generated.go -package=mock
