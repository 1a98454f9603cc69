# frozen_string_literal: true

require "vmscope"
require_relative "../faults"
require_relative "grade"

module Faults
  # A test for each fault. The class that includes it has `recordings`, from Faults.record.
  module Tests
    # Records into a folder that lasts until the tests have run.
    def self.record(**)
      folder = Dir.mktmpdir
      Minitest.after_run { FileUtils.remove_entry(folder) }
      Faults.record(folder, **)
    end

    ALL.each do |fault|
      define_method(:"test_#{fault.name}") do
        recording = recordings.fetch(fault)
        dump = VMScope::Dump.load(recording.path)
        report = VMScope::Report.new(dump)
        assert_findings fault, report, recording.starved
        assert_query fault, report, recording
        assert_true_length fault, report, recording.seconds
        assert_empty VMScope::Check.new(dump).errors
      end
    end

    private

    def assert_findings(fault, report, starved)
      grade = Grade.new(fault, report.to_h.fetch(:findings), starved:)
      assert_equal fault.cause == "off_cpu" ? 0 : 1, grade.true_lines.size, "the lines that are marked"
      assert_equal grade.true_lines, grade.blamed_lines, "the first finding's line\n#{report.findings.join("\n")}"
      assert_equal fault.cause, grade.first&.fetch(:cause), report.findings.join("\n") if fault.cause
      assert grade.first.fetch(:still_waiting), report.findings.join("\n") if fault.is_a?(LockedRow)
      assert_empty grade.innocent_lines, "innocent lines are named\n#{report.findings.join("\n")}"
    end

    def assert_query(fault, report, recording)
      first = Grade.new(fault, report.to_h.fetch(:findings), starved: recording.starved).first
      fault.query ? assert_match(fault.query, first.fetch(:text)) : assert_nil(first.fetch(:operation))
      refute File.binread(recording.path).include?("hunter2"), "a literal or a bind value is in the dump"
    end

    # The client's time also has what came before the server read the request.
    def assert_true_length(fault, report, seconds)
      spans = report.to_h.fetch(:span_names).find { |row| row[:name] == fault.span }
      refute_nil spans, "there is no span #{fault.span}"
      assert_operator spans.fetch(:max_ns) / 1e9, :>=, (0.9 * seconds) - 0.2, "the longest #{fault.span}"
    end
  end
end
