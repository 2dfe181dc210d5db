GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
NFPM := github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
FUZZTIME ?= 2m

.PHONY: build demo deps test lint bench fuzz dist

build:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/lacode ./cmd/lacode

demo: build
	bin/lacode demo

include tests/opencode.mk

deps: js-deps
	@tests/install-packages

# The end-to-end tests mostly wait, so more of them run at once than there are cores.
test: deps
	go test -race -timeout 20m -parallel 6 ./...
	@tests/install-packages --report

lint: js-lint
	go run $(GOLANGCI_LINT) run --build-tags manpages
	go vet ./...
	shellcheck .ci/run packaging/dist tests/install-packages tests/fuzz tests/rig/two-hosts

bench: deps
	go test -p 1 -timeout 40m -run '^$$' -bench . -benchtime 1x ./...

fuzz:
	tests/fuzz $(FUZZTIME)

dist:
	NFPM=$(NFPM) packaging/dist
