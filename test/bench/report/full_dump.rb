# frozen_string_literal: true

require_relative "../../library/traffic"

# A dump with every part of its buffer full. The builder would take minutes over a large one, so this repeats
# a short stretch that ends as it began. All of the history lies before the events, which is the most work.
class FullDump
  Bytes = DumpBuilder::Bytes
  # The recorder's shares of max_bytes.
  SHARES = { events: 13r / 32, history: 9r / 32, stacks: 8r / 32 }.freeze
  # A long recording has ids of four bytes.
  FIRST_SPAN = 1 << 21

  # The block fills a builder with the stretch. With +new_names+, each repeat has its own names for "GET /...".
  def initialize(new_names: false, &fill)
    @new_names = new_names
    @tags = 0
    @history, @events = [FIRST_SPAN, 2 * FIRST_SPAN].map { stretch(_1, &fill) }
  end

  def write(path, max_bytes)
    history, start_ns = log(@history, :history, max_bytes, Traffic::START)
    events, end_ns = log(@events, :events, max_bytes, start_ns)
    sections = @events[:sections].merge(history:, events:, present: Bytes.number(end_ns) + @events[:present])
    sections[:properties] += Bytes.texts(["ended_ns", end_ns])
    body = DumpBuilder::Format2.pack([*sections, [:stacks, more_stacks(max_bytes, sections[:stacks])]])
    File.binwrite(path, DumpBuilder.wrap(body, 2))
  end

  private

  def stretch(first_span)
    builder = DumpBuilder.new(start_ns: Traffic::START, root: "/app")
    builder.spans[first_span] = nil
    yield builder
    recorder = DumpBuilder::Recorder.new(builder, DumpBuilder::Log::ROWS)
    { sections: builder.format.sections, **recorder.logs, present: "\0\0".b + recorder.logs[:present].entries }
  end

  # Returns the log and the time of its end.
  def log(stretch, name, max_bytes, from)
    entries = stretch[name].repeated
    repeats = entries.empty? ? 0 : (max_bytes * SHARES[name] / entries.bytesize).ceil
    log = Bytes.numbers(from, 1, stretch[name].thread)
    repeats.times { log << (@new_names ? entries.gsub("GET /", (@tags += 1).to_s(36).rjust(5)) : entries) }
    [log, from + (repeats * (stretch[name].time - Traffic::START))]
  end

  # Stacks of 150 frames that differ in their innermost 20, and that no entry is left to name.
  def more_stacks(max_bytes, used)
    frames = (1..300).map { Bytes.numbers(1, 0, 1, 1, _1) }.join
    start = Bytes.text("/app/old.rb", Bytes.number(1 << 20) << 0) + frames + Bytes.list([*1..150], "\2\0".b)
    stack = Bytes.list([*200...220], Bytes.number(130, "\2".b))
    start + (stack * ([(max_bytes * SHARES[:stacks]) - used.bytesize, 0].max / stack.bytesize).floor)
  end
end
