# frozen_string_literal: true

# `vmscope record` names this file in RUBYOPT, so any Ruby may load it, however old. It is alone in
# its folder, which may be put in RUBYLIB. It asks what VMScope.supported? does, so that a stock Ruby loads no gem.
if RUBY_DESCRIPTION.include?("+vmscope.")
  # The command's own copy of the gem, for the Ruby that it was compiled for.
  require "rbconfig"
  ruby, *folders = ENV.fetch("VMSCOPE_GEM", "").split(File::PATH_SEPARATOR)
  $LOAD_PATH.unshift(*folders) if ruby == RbConfig.ruby

  require "vmscope/record"
  VMScope::Record.preloaded
elsif !ENV.key?("VMSCOPE_RECORDING")
  warn "vmscope: #{$PROGRAM_NAME} is not recorded, as its Ruby has no vmscope"
end
