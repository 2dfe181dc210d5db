# The npm packages behind the shim's checks and the tests on real opencode.

.PHONY: js-deps js-lint

# npm skips the opencode builds of other architectures. The copy of the lock
# file records what is installed, so a fresh checkout's file times do not matter.
js-deps:
	@cmp -s package-lock.json node_modules/.installed-lock || { \
		npm ci --ignore-scripts --prefer-offline --no-audit --no-fund && \
		cp package-lock.json node_modules/.installed-lock; }

js-lint: js-deps
	node_modules/.bin/eslint --max-warnings 0 plugin
	node_modules/.bin/tsc --project plugin/shim
	node_modules/.bin/tsc --project plugin/internal/claude/plugin
