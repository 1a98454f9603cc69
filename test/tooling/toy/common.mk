# The targets of CRuby's that the tools use. The file `actions` records what was done.

all: vm.o gc.o prelude.o exts

# As in CRuby, the files of an extension are listed once, and their copies are never removed.
exts.mk:
	@cd $(srcdir) && find . -path './ext/*/lib/*' -type f >$(CURDIR)/$@

exts: exts.mk
	@mkdir -p .ext/common
	@while read -r file; do install -D $(srcdir)/$$file .ext/common/$${file#*/lib/} || exit; done <exts.mk

%.o: $(srcdir)/%.c
	@! grep error $<
	@sed -n "s,^warning: ,$<:1:1: &,p" $<
	@echo compile $*.c >>actions
	@cp $< $@

# As in CRuby, a miniprelude.c in the source hides the one that the build makes.
prelude.o: miniprelude.c
	@cp $(firstword $(wildcard $(srcdir)/miniprelude.c) miniprelude.c) $@

miniprelude.c: $(srcdir)/trace_point.rb
	@$(BASERUBY) --disable-gems -e 'print ARGF.read' $< >$@

common-srcs: miniprelude.c
	@touch .revision.time

prepare-gems: update-gems

update-gems:
	@echo 'This would download gems.'; false

extract-gems:
	@echo extract-gems >>actions

install: all prepare-gems
	@echo install >>actions
	@mkdir -p $(prefix)/bin
	@cp vm.o gc.o prelude.o $(srcdir)/revision.h $(prefix)
	@for name in ruby gem bundle rdbg irb; do cp $(srcdir)/command.sh $(prefix)/bin/$$name; done
	@mkdir -p $(prefix)/lib/ruby/3.4.0 $(prefix)/lib/ruby/gems/3.4.0
	@cp -R .ext/common/. $(prefix)/lib/ruby/3.4.0
	@$(if $(wildcard $(srcdir)/.bundle),cp -R $(srcdir)/.bundle/gems $(prefix)/lib/ruby/gems/3.4.0)
	@$(if $(wildcard $(srcdir)/bin/*),cp $(srcdir)/bin/* $(prefix)/bin)

# As upstream's do, these recipes quote make's own arguments, and give TESTOPTS to the shell.
TESTOPTS = $(RUBY_TESTOPTS)
test-all:
	@: --script-args='--make-flags="$(MAKEFLAGS)"'
	@printf '%s\n' $(TESTOPTS) >options
	@echo "test-all $$RUBY_MN_THREADS $(TESTS)" >>actions
	@eval "$${TOY_TEST_ALL:-echo 10 tests, 20 assertions, 0 failures, 0 errors, 1 skips}"

btest-ruby:
	@echo "btest-ruby $$RUBY_MN_THREADS $(BTESTS)" >>actions
	@eval "$${TOY_BTEST:-echo ' PASS all 5 tests'}"
