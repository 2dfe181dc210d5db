GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
APIDIFF := golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
NFPM := github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
FUZZTIME ?= 2m

.PHONY: build demo deps base-deps pi-deps lint-deps test test-quick test-packages test-desktops lint bench fuzz dist

build:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/lacode ./cmd/lacode

demo: build
	bin/lacode demo

include tests/opencode.mk

deps: base-deps pi-deps

base-deps: js-deps
	@tests/install-packages
	@tests/phone/install

pi-deps:
	@tests/pi/install

# The tests on the rig mostly wait, so more of them run at once than there are cores. They run after
# the others, because their rigs would leave a real agent too little of the processor.
# Go compiles while the packages arrive, and the rig's release build then comes from its cache.
# pi's packages can take minutes to fetch, so that goes on beside the tests that do not need them.
# The tests also depend on installed programs, of which Go's cache of results knows nothing.
# The race detector would sleep for a second at each exit, and `make lint` does the vetting.
# Go's compiler and linker are quicker if they collect their garbage less often.
GO_TEST := GOGC=300 GORACE=atexit_sleep_ms=0 go test -race -vet=off -count=1 -timeout 40m -parallel 6
test:
	@GOGC=300 $(MAKE) --no-print-directory -j 2 base-deps build
	@$(MAKE) --no-print-directory -j 2 pi-deps test-packages
	$(GO_TEST) ./tests/agents ./tests/pi
	$(GO_TEST) ./tests/e2e
	@tests/install-packages --report
	@tests/pi/install --report
	@tests/phone/install --report

# The longest packages go first, and one that keeps the processor busy takes turns with those that mostly wait.
FIRST := tests/opencode relay tests/pool receiver tests/prompts tests/contextmap tests/jump tests/kits tests/phone
LATER := tests/agents tests/pi tests/e2e
test-packages:
	$(GO_TEST) -p 4 $(addprefix ./,$(FIRST)) $$(go list ./... | grep -v $(patsubst %,-e '/%$$',$(FIRST) $(LATER)))

# Every package's own tests and the commands' scripts. They need no rig, no agent and no root, and install nothing.
test-quick:
	go test -vet=off -timeout 5m $$(go list ./... | grep -v /tests/)

test-desktops: base-deps
	go test -tags desktops -count=1 -timeout 60m ./tests/desktops

# Every Go module that lint needs. With -n, Go downloads a tool and only prints how it would compile it.
lint-deps:
	go mod download
	tests/api-diff --download
	@for tool in $(GOLANGCI_LINT) $(APIDIFF); do \
		said=$$(go install -n $$tool 2>&1) || { echo "$$said" >&2; exit 1; }; \
	done

lint: js-lint
	go run $(GOLANGCI_LINT) run --build-tags manpages,desktops
	go vet ./...
	GOOS=darwin GOARCH=arm64 go vet $$(go list ./... | grep -v /tests/e2e)
	git grep --untracked -lzIE '^#!.*[/ ](ba)?sh( |$$)' -- ':!*.go' ':!*.md' ':!*.txtar' | xargs -0 shellcheck
	APIDIFF=$(APIDIFF) tests/api-diff

bench: deps
	go test -p 1 -timeout 60m -run '^$$' -bench . -benchtime 1x ./...

fuzz:
	tests/fuzz $(FUZZTIME)

dist:
	NFPM=$(NFPM) packaging/dist
