# CONTRIBUTING.md describes these targets.

# Passed to go test, as in: make test ARGS='-run TestCases/main' PKGS=./fixtures
ARGS ?=
PKGS ?= ./...
SLOW_PKGS ?= $(sort $(dir $(shell grep -rl --exclude-dir=testdata --include='*_test.go' '^//go:build.*slow' .)))

MICROMAMBA := $(shell command -v micromamba)
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tfbisect-tools
WITH_TOOLS := PATH="$(TOOLS)/bin:$$PATH"
# The linter and the tests build as a release does, so that a cold machine compiles the dependencies once for them all.
AS_RELEASED := env CGO_ENABLED=0 "GOFLAGS=$(strip $(shell go env GOFLAGS) -trimpath)"
# go test would vet every dependency again for the race detector's build, after make lint has run go vet.
GO_TEST := go test -vet=off -count=1 -timeout=25m
ONLY_SLOW := -tags slow -run '^TestSlow'
# The search has no goroutines, and the race detector would make its simulation ten times slower.
SIMULATION := %/internal/search

# $(call test,PACKAGES,FLAGS) runs go test, with the race detector for all but the simulation.
test = $(call test-listed,$(or $(shell go list -e $(1)),$(error no package matches $(1))),$(2))
define test-listed
$(if $(filter-out $(SIMULATION),$(1)),@TFBISECT_TEST_FETCH=1 $(WITH_TOOLS) $(GO_TEST) -race -exec '$(AS_RELEASED)' $(2) $(filter-out $(SIMULATION),$(1)) $(ARGS))
$(if $(filter $(SIMULATION),$(1)),@$(AS_RELEASED) $(GO_TEST) $(2) $(filter $(SIMULATION),$(1)) $(ARGS))
endef

# $(call tool,COMMAND,PACKAGE) installs a missing command from conda-forge, if micromamba is there to do it.
# With any third argument, the package's dependencies come too, and no other build on PATH will do.
# A fourth is the command's name in the package, if that is another.
define tool
@export $(WITH_TOOLS); command -v $(if $(3),"$(TOOLS)/bin/$(1)",$(1)) >/dev/null || [ -z "$(MICROMAMBA)" ] || { \
	echo "installing $(2) in $(TOOLS)" && \
	micromamba create --yes --quiet $(if $(3),,--no-deps) --override-channels --channel conda-forge --prefix "$(TOOLS)/$(1)" '$(2)' && \
	mkdir -p "$(TOOLS)/bin" && ln -sf ../$(1)/bin/$(or $(4),$(1)) "$(TOOLS)/bin/$(1)"; }
endef

.PHONY: build sample demo manual quick test test-slow lint api bench

build:
	go build -o bin/ ./cmd/tfbisect

sample: build
	@rm -rf bin/sample
	go run ./internal/testing/sample bin/sample

demo: sample
	. bin/sample/enter.sh && tfbisect bisect app

# Writes the page of flags, and what the manual's commands print.
manual:
	@TFBISECT_TEST_FETCH=1 $(AS_RELEASED) $(GO_TEST) -p 1 ./internal/cli ./internal/testing/manual -update

# Tests that need a release skip themselves when the store is empty, and those of these packages all do.
NEED_RELEASES := %/fixtures %/e2e %/differential %/shipping %/manual %/bisecttest %/tfbisect/sandbox %/testcloud %/testreleases %/fetch
quick:
	@TFBISECT_TEST_FETCH= TFBISECT_TEST_RELEASES=$(CURDIR)/bin/no-releases $(AS_RELEASED) \
		go test -vet=off -short $(filter-out $(NEED_RELEASES),$(shell go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...)) $(ARGS)

test:
	$(call test,$(PKGS))

test-slow:
	$(call tool,temporal,temporalio-cli)
	$(call tool,actionlint,actionlint)
	$(call tool,goreleaser,goreleaser)
	$(call tool,moto_server,moto=5.1.22,with Python)
	$(call tool,kube-apiserver,kubernetes-server=1.34.3)
	$(call tool,etcd,etcd=3.4.16)
	$(call tool,terragrunt-0.67,terragrunt=0.67.16,,terragrunt)
	$(call tool,terragrunt-1.0,terragrunt=1.0.6,,terragrunt)
	$(call test,$(SLOW_PKGS),$(ONLY_SLOW))

# The test provider is a module of its own, which ./... does not reach.
TEST_PROVIDER := internal/testing/testcloud/provider

# The linter's cache holds absolute paths, so one that checkouts share reports on the wrong files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	$(call tool,golangci-lint,golangci-lint=2.12.2)
	$(WITH_TOOLS) $(AS_RELEASED) golangci-lint run ./...
	cd fixtures/random-bcrypt-mismatch/verify && $(WITH_TOOLS) $(AS_RELEASED) golangci-lint run ./...
	cd $(TEST_PROVIDER) && $(WITH_TOOLS) $(AS_RELEASED) golangci-lint run ./...
	$(AS_RELEASED) go vet -tags slow ./...
	$(AS_RELEASED) go -C $(TEST_PROVIDER) vet ./...
	$(AS_RELEASED) go run ./internal/testing/typecheck darwin arm64 ./cmd/tfbisect ./bisect/...
	$(AS_RELEASED) go run ./internal/testing/typecheck windows amd64 ./cmd/tfbisect ./bisect/...

api:
	$(AS_RELEASED) go vet ./testdata/released/api

bench:
	$(call tool,temporal,temporalio-cli)
	$(call tool,moto_server,moto=5.1.22,with Python)
	$(WITH_TOOLS) go run ./internal/testing/bench $(ARGS)
