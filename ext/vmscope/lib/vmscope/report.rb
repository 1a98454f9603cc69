# frozen_string_literal: true

require "vmscope"
require "vmscope/dump/outline"
require "vmscope/dump/sites"
require "vmscope/report/phrases"

module VMScope
  # Says where the time went in a dump. docs/reports.md describes each field.
  class Report
    require "vmscope/report/activities"
    require "vmscope/report/activity"
    require "vmscope/report/breakdown"
    require "vmscope/report/finding"
    require "vmscope/report/findings"
    require "vmscope/report/intervals"
    require "vmscope/report/parts"
    require "vmscope/report/shares"
    require "vmscope/report/span_group"
    require "vmscope/report/span_stack"
    require "vmscope/report/summary"
    require "vmscope/report/tally"
    require "vmscope/report/text"
    require "vmscope/report/totals"
    require "vmscope/report/track"
    require "vmscope/report/track_writer"
    require "vmscope/report/tracks"
    require "vmscope/report/windows"

    # +limit+ is the number of rows in each list.
    def initialize(dump, limit: 10)
      unless limit.is_a?(Integer) && limit.positive?
        raise ArgumentError, "limit must be a positive Integer, not #{limit.inspect}"
      end

      # Enumerable#max_by reserves room for its count, and no list can be longer than this.
      @summary = Summary.new(dump, [limit, dump.event_count + dump.threads.size + 1].min).to_h
    end

    def to_h = @summary

    # The main causes of lost time, in words, the weightiest first.
    def findings = @summary[:findings].map { |finding| finding[:text] }

    def to_s = Text.new(@summary).to_s
  end
end
