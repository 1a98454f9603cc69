# frozen_string_literal: true

require "vmscope"
require "vmscope/output/timeline_export"

module VMScope
  # A dump as Trace Event JSON, which Perfetto and speedscope open.
  class Export
    def self.write(dump, io) = Output::TimelineExport.new(dump.trace, io).write
    private_class_method :new
  end
end
