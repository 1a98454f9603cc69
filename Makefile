# Each target is a script in patches/tool/. Variables given to make reach it in the environment.

tool := patches/tool

.DEFAULT_GOAL := build
.NOTPARALLEL:
.PHONY: build stock test test-all stress apply export status check-patches check-submodule check-chroot lint help

build: ## Build the work tree as build/bin/ruby, applying the series first if it has changed
	@$(tool)/build

stock: ## Build the same base with no patch, as build/bin/ruby-stock
	@$(tool)/build stock

test: build ## Run the series' tests, the upstream tests nearest to them, and test/ [SUITES=]
	@$(tool)/packages test
	@$(tool)/loopback-only test/run $(SUITES)

test-all: build ## Run upstream's whole suite [TESTS= TESTOPTS=]
	@$(tool)/packages test
	@$(tool)/loopback-only $(tool)/test-all

stress: build ## Run seeded random workloads through the validators [DURATION= SEED=]
	@$(tool)/stress

apply: ## Turn the patches into commits in the work tree; never discards work
	@$(tool)/apply

export: ## Turn the work tree's commits into patches [FORCE=1]
	@$(tool)/export

status: ## Fail if the work tree holds anything that patches/ does not
	@$(tool)/status

check-patches: ## Check that the series is whole, applies exactly and exports unchanged
	@$(tool)/check-patches

check-submodule: ## Build HEAD from a git checkout of Ruby, in a scratch clone
	@$(tool)/check-submodule

check-chroot: ## Bootstrap and test HEAD in a minimal Debian 12 (needs root)
	@$(tool)/check-chroot

lint: ## Run ShellCheck, RuboCop, Steep and cppcheck [LINTERS=]
	@$(tool)/lint $(LINTERS)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile
	@echo
	@echo 'Settings: RUBY_TARBALL=PATH, RUBY_SOURCE=tarball|submodule, JOBS=N, BASE=VERSION. See docs/building.md.'
