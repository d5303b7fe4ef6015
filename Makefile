# Targets that need PostgreSQL use the server in DATABASE_URL. Without it they run
# a throwaway one, from the programs in PG_BIN or else from the installed ones.
# If those are too old, or only a client, they install a server.

WITH_SERVER := go run ./internal/testserver/withserver
MODULES := . recipes testdata/billing
GOLANGCI_LINT ?= golangci-lint
APIDIFF ?= go run golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
FUZZTIME ?= 30s
PGX ?= latest

.PHONY: test test-pgx demo bench fuzz lint api postgres

# Run the tests of both modules side by side, with the race detector. The demo is left out: it fails on purpose.
test: postgres
	$(WITH_SERVER) sh -c 'go -C recipes test -race -timeout 30m ./... & go test -race -timeout 30m ./...; own=$$?; wait $$! && exit $$own'

# Run the tests on the newest pgx, or on the version in PGX, leaving go.mod as it is.
test-pgx: postgres
	@scripts/test-pgx $(PGX)

# Show the report on an application whose tests pass and whose paths can deadlock, and prove it.
demo: postgres
	@$(WITH_SERVER) scripts/demo

bench: postgres
	$(WITH_SERVER) go test -p 1 -run '^$$' -bench . -benchmem -timeout 1h ./...

# Run each fuzz target for FUZZTIME.
fuzz: postgres
	@$(WITH_SERVER) scripts/fuzz $(FUZZTIME)

lint: api
	@set -e; for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && go mod tidy -diff && $(GOLANGCI_LINT) run --config "$(CURDIR)/.golangci.yml" ./...); \
	done

# Check that the released API still holds.
api:
	@echo "check the API"
	@scripts/check-api $(APIDIFF)

postgres:
	@$(WITH_SERVER) -check || scripts/install-postgres
