# frozen_string_literal: true

# `vmscope record` names this file in RUBYOPT, so any Ruby may load it, however old. It is alone in
# its folder, which may be put in RUBYLIB.
begin
  require "vmscope/record"
rescue LoadError
  warn "vmscope: #{$PROGRAM_NAME} is not recorded, as its Ruby has no vmscope" unless ENV.key?("VMSCOPE_RECORDING")
else
  VMScope::Record.preloaded
end
