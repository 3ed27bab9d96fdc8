# A thin front for meson, the rig and the linters. `make help` lists the targets.

PYTHON ?= /usr/bin/python3
ENGINE ?= $(firstword $(shell command -v podman buildah docker))
REGISTRY ?= localhost
TAG ?= $(shell sed -n 's/^appVersion: //p' manifests/chart/Chart.yaml)

PACKAGES := test/rig/packages.sh
RIG := test/rig/rig
BESIDE := test/beside.sh
SANITIZED := build/sanitized
FUZZING := build/fuzz
MODULE := PYTHONPATH=test $(PYTHON) -B -m
PYTEST := $(PYTHON) -B -m pytest
RENDER := $(RIG) helm template davit manifests/chart --namespace davit-system \
	--kube-version 1.34.0 --set createNamespace=true
POOL_CRD := $(PYTHON) -B manifests/pool-crd/generate.py

C_SOURCES = $(shell find cmd lib test -name '*.c')
C_HEADERS = $(shell find cmd lib test -name '*.h')
SCRIPTS := .ci/run manifests/dist.sh manifests/images/collect.sh $(PACKAGES) $(RIG) $(BESIDE) \
	test/rig/guest-init test/rig/guest-start-agent test/rig/in-root test/programs/vfio-host test/nested/node \
	test/bench/io-guest-init

# The lock is for suites that run side by side, since each of them asks for the build.
compile = flock $(1) meson compile -C $(1)

.NOTPARALLEL:
.PHONY: all sanitized rig-packages demo down test test-long test-unit test-programs test-integration \
	test-installation test-e2e test-upgrade test-oldest test-images test-dist test-nested test-bench \
	fuzz bench dist lint format manifests images clean help

all: ## Build the programs into build/
	@$(PACKAGES) build
	@test -e build/build.ninja || meson setup build
	$(call compile,build)

sanitized:
	@$(PACKAGES) build test
	@test -e $(SANITIZED)/build.ninja || meson setup $(SANITIZED) -Dtests=true -Dbuildtype=debug \
		-Db_sanitize=address,undefined -Dc_args=-fno-sanitize-recover=all
	$(call compile,$(SANITIZED))

rig-packages:
	@test "$$(id -u)" = 0 || { echo "The rig needs root for namespaces and mounts; use sudo." >&2; exit 1; }
	@$(PACKAGES) build rig

demo: rig-packages all ## Start a cluster on this machine and run a VM with a held GPU
	@$(RIG) demo

down: ## Remove that cluster
	@$(RIG) down

test: rig-packages all test-unit ## Run the tests that every change must pass
	$(BESIDE) "$(MAKE) test-programs && nice $(MAKE) fuzz && nice $(RIG) debian" \
		"$(MAKE) test-integration test-installation test-e2e"

test-long: rig-packages all sanitized ## Run the rest: soaks, long random runs, packaging, benchmark
	$(PYTEST) test/programs -m long
	$(PYTEST) test/integration -m long
	$(PYTEST) test/installation -m long
	$(MODULE) e2e --long
	$(MAKE) test-upgrade test-oldest test-images test-dist test-bench test-nested

test-unit: sanitized ## Unit tests, under ASan and UBSan
	$(SANITIZED)/test/unit-tests

test-programs: rig-packages all sanitized ## Tests of single programs, with real QEMU
	$(PYTEST) test/programs

test-integration: rig-packages all sanitized ## Tests on a real API server and scheduler
	$(PYTEST) test/integration

test-installation: rig-packages all sanitized ## Install, upgrade and remove Davit on a real API server
	$(PYTEST) test/installation

test-e2e: rig-packages all ## Tests on real nodes, with real guests
	@$(PACKAGES) test
	$(MODULE) e2e

test-upgrade: rig-packages all ## Upgrade the first release, from the git history, under real guests
	@$(PACKAGES) test
	$(PYTEST) test/upgrade

test-oldest: rig-packages all sanitized ## The demo and more, on the oldest supported Kubernetes
	@$(PACKAGES) test
	DAVIT_KUBERNETES=1.30 $(PYTEST) test/oldest
	DAVIT_KUBERNETES=1.30 $(PYTEST) $(addprefix test/integration/test_,channel.py overtaking.py)
	DAVIT_KUBERNETES=1.30 $(PYTEST) test/integration/test_shares.py -k "policy_holds or new_priority"

test-images: rig-packages ## Build the images from the Containerfile, on Debian 13
	@$(PACKAGES) test
	$(PYTEST) test/images

test-dist: rig-packages ## The demo and the packaged chart, from `make dist`, outside the checkout
	@$(PACKAGES) test
	$(PYTEST) test/dist

test-nested: rig-packages all sanitized ## From a claim to true VFIO, on an emulated node
	@$(PACKAGES) test
	$(PYTEST) test/nested

test-bench: ## The benchmark at a tiny size, which only shows that it works
	$(MAKE) bench FLAGS="--small 10 --large 20"
	$(MAKE) bench FLAGS="--small 10 --only soak"

fuzz: ## Fuzz every parser briefly; or at length, with FLAGS="--seconds 600"
	@$(PACKAGES) build test
	@test -e $(FUZZING)/build.ninja || CC=clang meson setup $(FUZZING) -Dtests=true -Dfuzz=true \
		-Db_sanitize=address,undefined -Db_lundef=false \
		-Dc_args="-fsanitize=fuzzer-no-link -fno-sanitize-recover=all"
	$(call compile,$(FUZZING))
	$(MODULE) fuzz $(FLAGS)

bench: rig-packages all ## Measure Davit beside a Go controller; FLAGS=--help lists the options
	@$(PACKAGES) test
	$(MODULE) bench $(FLAGS)

dist: ## Write the source archive and the packaged chart of the last commit to build/dist
	@manifests/dist.sh build/dist

lint: sanitized ## Run the linters, and check that the generated manifests are current
	@$(PACKAGES) lint
	@clang-format --dry-run --Werror $(C_SOURCES) $(C_HEADERS)
	@echo $(C_SOURCES) | xargs -n 1 -P "$$(nproc)" \
		clang-tidy --quiet -p $(SANITIZED) --extra-arg=-fno-caret-diagnostics
	$(MODULE) layers
	shellcheck $(SCRIPTS)
	$(PYTHON) -m flake8 lib manifests test
	$(PYTHON) -m mypy
	$(RENDER) | diff --unified manifests/install.yaml -
	$(POOL_CRD) | diff --unified crds/virtualmachinepool.yaml -

format: ## Format the C code
	@clang-format -i $(C_SOURCES) $(C_HEADERS)

manifests: ## Render manifests/install.yaml from the chart, and the CRD of pools from the other CRDs
	$(POOL_CRD) >crds/virtualmachinepool.yaml
	$(RENDER) >manifests/install.yaml.new
	mv manifests/install.yaml.new manifests/install.yaml

images: ## Build the three images as REGISTRY/davit-NAME:TAG
	@test -n "$(ENGINE)" || { echo "This needs podman, buildah or docker." >&2; exit 1; }
	for name in controller launcher node; do \
		$(ENGINE) build $(BUILD_FLAGS) --file manifests/images/Containerfile --target $$name \
			--tag $(REGISTRY)/davit-$$name:$(TAG) . || exit; \
	done

clean: down ## Remove build/; downloads stay in .cache/
	rm -rf build

help:
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 20
