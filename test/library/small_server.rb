# frozen_string_literal: true

require_relative "dump_builder"

# A made-up second of two threads, with one of everything that a page or an export shows.
#
#   ms   0     100                 400   500  600       800    1000
#   one  | run | wait for the GVL  | GC  |run | mutex   | run  |      in "GET /cart" to 900
#   two  | io  | run               | wait     | run     | io   |      in "GET /sales" from 100 to 800
module SmallServer
  MS = 1_000_000
  START = 1 << 60
  NASTY = "a\"b'c</script><img src=x onerror=alert(1)><!--\n\\ \u2028 \xff"

  # With +name+, that is the name of everything.
  def self.builder(name = nil, **)
    names = Hash.new { |_, usual| name || usual }
    builder = DumpBuilder.new(start_ns: START, end_ns: START + (1000 * MS), command: names["app.rb"], **)
    builder.thread 1, name: names["one"], state: :running
    builder.thread 2, name: names["two"], state: :suspended, reason: :io
    spans = ["GET /cart", "GET /sales", "SELECT"].map { builder.span(names[_1]) }
    lines = [7, 9].map { builder.location([names["/srv/app.rb"], _1, names["total"]]) }
    builder.samples(START + (100 * MS), START + (400 * MS), 2, lines.first)
    events(*spans, *lines).each { |time, *event| builder.event(START + (time * MS), *event) }
    builder
  end

  def self.events(cart, sales, query, busy_line, allocation)
    [[0, :span_begin, 1, cart, 0], [100, :suspended, 1, :pass, 0], [100, :ready, 2, nil, false], [100, :resumed, 2],
     [100, :ready, 1, nil, true], [100, :span_begin, 2, sales, 0], [150, :fiber_call, 2, 7777, 1],
     [350, :fiber_return, 2, 7777, 1], [400, :suspended, 2, :preempted, busy_line], [400, :ready, 2, nil, true],
     [400, :resumed, 1], [400, :gc_enter, 1, allocation], [500, :gc_exit, 1, 3, true], [600, :span_begin, 1, query, 0],
     [600, :suspended, 1, :mutex, 0], [600, :resumed, 2], [800, :span_end, 2, sales], [800, :suspended, 2, :io, 0],
     [800, :ready, 1, 2, false], [800, :resumed, 1], [900, :span_end, 1, query], [900, :span_end, 1, cart]]
  end
  private_class_method :events
end
