# frozen_string_literal: true

require "vmscope"
require "vmscope/page/lanes"
require "vmscope/output/page_shell"
require "vmscope/report"

module VMScope
  # A dump and its report as one HTML page that works offline: the findings, the slowest spans and a timeline.
  class Page
    def self.write(dump, report, io) = new(dump, report).write(io)
    private_class_method :new

    def initialize(dump, report)
      @dump = dump
      @report = report
    end

    def write(io)
      lanes = PageLanes.new(@dump)
      summary = @report.to_h
      data = { **lanes.to_h, length: @dump.end_ns - @dump.start_ns, facts: ReportPhrases.window(summary),
                             slowest: summary[:slowest_spans].map { |span| span(span) }, **tables(summary) }
      shell = Output::PageShell.new(File.join(File.dirname(__FILE__), "output", "page", "report"), %w[lanes.js timeline.js report.js])
      shell.write(io, title: Output::Notation.plain(@dump.script), data:, numbers: lanes.numbers,
                      findings: @report.findings, nothing: ReportPhrases::NO_FINDINGS)
    end

    private

    # The page counts from the start of the dump, as the clock's own values can be too large for JavaScript.
    def span(span)
      { name: Output::Notation.plain(span[:name]), thread: span[:thread][:id], time: span[:time],
        from: span[:from_ns] - @dump.start_ns, to: span[:to_ns] - @dump.start_ns,
        heading: ReportPhrases.span(span, @dump.start_ns), parts: ReportPhrases.rows(span) }
    end

    def tables(summary)
      { spanNames: summary[:span_names].map { |row| row.merge(name: Output::Notation.plain(row[:name])) },
        holders: summary[:gvl_holders].map { |part| { ns: part[:ns], text: ReportPhrases.holder(part) } } }
    end
  end
end
