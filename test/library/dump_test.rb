# frozen_string_literal: true

require "test_helper"
require "tmpdir"
require_relative "dump_builder"

class DumpTest < Minitest::Test
  SECTIONS = %i[process command ruby string_sizes strings threads frames spans deltas heads values long_deltas
                long_details].freeze

  def setup = @folder = Dir.mktmpdir
  def teardown = FileUtils.remove_entry(@folder)

  def test_every_kind_of_event_is_read_back
    late = 1 << 62
    events = [[late, :started, 9, nil, nil], [late + 1, :ready, 9, 7, true], [late + 1, :resumed, 9, nil, nil],
              [late + 2, :gc_enter, 9, 1, nil], [late + 3, :gc_exit, 9, 40, true], [late + 4, :gc_stop, 9, nil, nil],
              [late + 5, :gc_continue, 9, nil, nil], [late + 6, :fiber_call, 9, 77, 14],
              [late + 7, :fiber_return, 9, 77, 15], [late + 8, :span_begin, 9, 1, 1 << 40],
              [late + 9, :suspended, 9, :io, 1], [late + 10, :ready, 9, nil, false], [late + 10, :resumed, 9, nil, nil],
              [late + (1 << 33), :span_end, 9, 1, nil],
              [late + (1 << 34), :suspended, 9, :exit, 0], [late + (1 << 34), :exited, 9, nil, nil]]
    fields = %i[version pid command ruby started_at start_ns end_ns dropped_events event_count]
    [1, 2].each do |version|
      dump = DumpBuilder.load(version:, start_ns: late, dropped_events: 12) do |b|
        b.thread 7, name: "caf\xff", ractor: 2, state: :suspended, reason: :queue
        b.location(["a.rb", 3, "inner"], ["b.rb", 4, "outer"])
        b.span("GET /")
        events.each { b.event(*_1) }
      end

      assert_equal events, dump.each_event.to_a
      assert_equal([version, 4242, "app.rb", "ruby 3.4.5", Time.utc(2025, 1, 2, 3, 4, 5), late, late + (1 << 34), 12,
                    16], fields.map { dump.public_send(_1) })
      assert_equal({ id: 7, name: "caf\uFFFD", ractor: 2, state: :suspended, reason: :queue }, dump.threads[7].to_h)
      assert_equal [["a.rb", 3, "inner"], ["b.rb", 4, "outer"]], dump.location(1).map(&:deconstruct)
      assert_equal ["GET /", nil, nil], [dump.span_name(1), dump.span_name(2), dump.location(0)]
      assert_equal([nil] * 6, [nil, -1, 1 << 64].flat_map { [dump.span_name(_1), dump.location(_1)] })
    end
  end

  def test_a_file_that_is_no_dump
    assert_refused "the file is empty", ""
    assert_refused "not a vmscope dump", %({"traceEvents":[]})
    assert_refused "not a vmscope dump", "\xEF\xBB\xBF".b + good
    assert_match(/missing: No such file/,
                 assert_raises(VMScope::Dump::Error) { VMScope::Dump.load("#{@folder}/missing") }.message)
    assert_match(/Is a directory/, assert_raises(VMScope::Dump::Error) { VMScope::Dump.load(@folder) }.message)
  end

  def test_every_truncation_is_called_that
    (1...good.bytesize).each { |size| assert_refused "truncated dump", good.byteslice(0, size) }
  end

  def test_the_header
    assert_refused("has format version 3, and needs a newer vmscope", good.tap { _1.setbyte(8, 3) })
    assert_refused("there is no format version 0", good.tap { _1.setbyte(8, 0) })
    assert_refused("the checksum does not match", good.tap { _1.setbyte(30, 99) })
    assert_refused("over the limit", good.tap { _1.setbyte(23, 1) })
    assert_refused "bytes after its end", "#{good}x"
  end

  def test_sections_of_format_1_that_disagree_under_a_right_checksum
    { "the process section has the wrong size" => { process: "short" },
      "the strings do not match their sizes" => { strings: "" },
      "the threads section ends inside a row" => { threads: [1] },
      "there is no string 9" => { threads: [1, 9, 1, 3] },
      "there is no thread state 5" => { threads: [1, 0, 1, 5] },
      "there is no reason 13" => { threads: [1, 0, 1, 0xd04] },
      "thread 1 is listed twice" => { threads: [1, 0, 1, 3] * 2 },
      "a frame belongs to no location" => { frames: [0, 1, 1, 1] },
      "the columns of its events differ" => { values: [] },
      "its times run past its end" => { deltas: [6] },
      "the long deltas do not match" => { deltas: [0xffff_ffff] },
      "the long details do not match" => { heads: [0x1fb] },
      "there is no kind of event 13" => { heads: [0x10d] },
      "an event belongs to no thread" => { heads: [0x213] },
      "an event belongs to no" => { heads: [0x13] },
      "a suspended event cannot have detail 0" => { heads: [0x103] } }.each do |message, changes|
      assert_refused "corrupt dump: #{message}", with_sections(changes)
    end
  end

  def test_the_sections_of_format_1_must_fill_the_body
    assert_refused "the long_details section is cut off", DumpBuilder.wrap(good.byteslice(24..-2), 1)
    assert_refused "bytes after the last section", DumpBuilder.wrap("#{good.byteslice(24..)}x", 1)
  end

  private

  def good
    builder = DumpBuilder.new(version: 1)
    builder.event(5, :suspended, builder.thread(1, name: "main", state: :running), :io, 0).to_s
  end

  def with_sections(changes)
    rest = good.byteslice(24..)
    body = SECTIONS.map do |name|
      old = rest.slice!(0, rest.slice!(0, 4).unpack1("L<"))
      new = changes.fetch(name, old).then { _1.is_a?(Array) ? _1.pack("L<*") : _1 }
      [new.bytesize, new].pack("L<a*")
    end
    DumpBuilder.wrap(body.join, 1)
  end

  def assert_refused(message, bytes)
    File.binwrite(path = File.join(@folder, "a dump"), bytes)
    error = assert_raises(VMScope::Dump::Error, message) { VMScope::Dump.load(path) }

    assert_match(/\A#{Regexp.escape(path)}: .*#{message}/, error.message)
  end
end
