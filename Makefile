# Every folder with a go.mod is a module. Narrow a run with, for example,
#   make lint MODULES=. PACKAGES=./internal/report/...
MODULES := . $(patsubst %/go.mod,%,$(wildcard */go.mod */*/go.mod))
PACKAGES := ./...
KIT_CHECKS := import minimum oldest-go newest

# $(call each,MODULES,COMMAND) runs COMMAND in every module, and fails at the end if any run did.
each = status=0; for module in $(1); do \
	echo "== $@ $$module"; (cd $$module && $(2)) || status=1; \
	done; exit $$status

.PHONY: build test e2e e2e-slow vet selfvet lint race kit bench tidy-check dist

# Build bin/caulk.
build:
	go build -trimpath -o bin/caulk ./cmd/caulk

# Run the tests that need only Go. Tests leave vet to `make vet`, since their own would analyse each dependency again.
test:
	@$(call each,$(filter-out e2e,$(MODULES)),go test -vet=off $(PACKAGES))

# Run the tests that need live programs or servers. The emulated node comes last and alone, since it takes a whole core.
e2e:
	cd e2e && go test -vet=off -count=1 -timeout 25m -skip Kubelet$$ ./...
	cd e2e && go test -vet=off -count=1 -timeout 25m -run Kubelet$$ ./attach

# Run the longest tests, which CI leaves out: more on the emulated machines, and the whole lab from its memory alone.
e2e-slow:
	cd e2e && CAULK_E2E_SLOW=1 go test -count=1 -p 1 -timeout 40m -run 'Kubelet|ARM64|MemoryAlone' . ./attach ./holders

vet:
	@$(call each,$(MODULES),go vet $(PACKAGES))

# Run caulk vet on caulk. The lab leaks on purpose, so e2e/vet_test.go checks that instead.
selfvet:
	go build -o bin/caulk ./cmd/caulk
	@$(call each,$(filter-out lab,$(MODULES)),"$(CURDIR)/bin/caulk" vet $(PACKAGES))

# Run golangci-lint, which checks formatting too.
lint:
	@$(call each,$(MODULES),"$(CURDIR)/scripts/golangci-lint" run --config "$(CURDIR)/.golangci.yml" $(PACKAGES))

# Run the race detector on the command. It needs a C compiler. The kit's turn is in `make kit`.
race:
	go test -race -short -vet=off $(PACKAGES)

# Check that the kit moves no version of a user's, and test it at its oldest and newest versions.
kit:
	@$(call each,$(filter kit/%,$(MODULES)),"$(CURDIR)/scripts/kit" $(KIT_CHECKS))

bench:
	@$(call each,$(MODULES),go test -run '^$$' -bench . -benchmem -timeout 25m $(PACKAGES))

# Fail if go mod tidy would change anything.
tidy-check:
	@$(call each,$(MODULES),go mod tidy -diff)

# Build archives for Linux, macOS and Windows in dist/, with checksums and a krew manifest.
dist:
	go run ./scripts/dist $(if $(PLATFORMS),-platforms '$(PLATFORMS)')
