# The targets of CRuby's that the tools use. The file `actions` records what was done.

all: vm.o gc.o

%.o: ../src/%.c
	@! grep error $<
	@echo compile $*.c >>actions
	@cp $< $@

prepare-gems:
	@echo 'This would download gems.'; false

extract-gems:
	@echo extract-gems >>actions

install: all prepare-gems
	@echo install >>actions
	@mkdir -p $(prefix)/bin
	@cp vm.o gc.o ../src/revision.h $(prefix)
	@for name in ruby gem bundle rdbg irb; do cp ../src/command.sh $(prefix)/bin/$$name; done

test-all:
	@echo "test-all $$RUBY_MN_THREADS $(TESTS)" >>actions
	@eval "$${TOY_TEST_ALL:-echo 10 tests, 20 assertions, 0 failures, 0 errors, 1 skips}"

btest-ruby:
	@echo "btest-ruby $$RUBY_MN_THREADS $(BTESTS)" >>actions
	@eval "$${TOY_BTEST:-echo ' PASS all 5 tests'}"
