# frozen_string_literal: true

require "vmscope"
require "vmscope/output/report_page"
require "vmscope/report"

module VMScope
  # A dump and its report as one HTML page that works offline.
  class Page
    def self.write(dump, report, io) = Output::ReportPage.new(dump.trace, report.to_h).write(io)
    private_class_method :new
  end
end
