# frozen_string_literal: true

require "vmscope/error"
require "vmscope/integrations"
require "vmscope/support"
require "vmscope/timeline"

# Tools on the VM's instrumentation. Nothing is on until it is asked for.
module VMScope
  VERSION = "0.1.0"

  autoload :Check, "vmscope/check"
  autoload :Dump, "vmscope/dump"
  autoload :Export, "vmscope/export"
  autoload :Page, "vmscope/page"
  autoload :Profiler, "vmscope/profiler"
  autoload :Report, "vmscope/report"
end
