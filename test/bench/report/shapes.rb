# frozen_string_literal: true

require_relative "full_dump"

# What can fill a buffer.
module Shapes
  # Busy servers, as Traffic's options. A full buffer of format 1 had this many events of each.
  SERVERS = {
    "8 threads, short spans" => { events: 1_200_000 },
    "500 threads, long spans" => { events: 1_200_000, threads: 500, span_turns: 300 },
    "a new name for each span" => { events: 800_000, threads: 16, span_turns: 2, names: 1 << 40 }
  }.freeze

  module_function

  def server(name)
    options = SERVERS.fetch(name)
    FullDump.new(new_names: options.key?(:names)) do |builder|
      Traffic.new(builder, **options.except(:events)).fill(options.key?(:threads) ? 100_000 : 20_000).come_to_rest
    end
  end

  # Requests that compute, with samples on 30,000 stacks of 150 frames, some of them the application's.
  def deep_stacks
    FullDump.new do |builder|
      stacks = deep_locations(builder, Random.new(1))
      each_moment(builder, 3000, 50_000_000) do |time, turn|
        builder.event(time, :span_begin, 1, span = builder.span("GET /#{turn % 20}"), 0)
        10.times { builder.sample(time + ((_1 + 1) * 4_000_000), 1, stacks[(10 * turn) + _1]) }
        builder.event(time + 45_000_000, :span_end, 1, span)
      end
    end
  end

  def deep_locations(builder, random)
    frames = Array.new(5000) do |line|
      [line % 10 == 3 ? "/app/m#{line % 97}.rb" : "/gems/g#{line % 40}-1.0/lib/g.rb", line, "G#m#{line}"]
    end
    outer = frames.first(110)
    Array.new(30_000) { builder.location(*Array.new(40) { frames.sample(random:) }, *outer) }
  end

  # The floods are of the shortest entries, so that the most of them fit.
  def spans(new_names: false)
    FullDump.new(new_names:) do |builder|
      each_moment(builder, 1000, 200) do |time, turn|
        builder.event(time, :span_begin, 1, span = builder.span(new_names ? "GET /#{turn.to_s(36)}" : "a"), 0)
        builder.event(time + 80 + (turn % 40), :span_end, 1, span)
      end
    end
  end

  # Two threads that take turns with the GVL.
  def hand_offs
    FullDump.new do |builder|
      builder.thread(2, state: :ready)
      each_moment(builder, 1000, 300) do |time, turn|
        holder, other = turn.even? ? [1, 2] : [2, 1]
        builder.event(time, :suspended, holder, :pass).event(time + 100, :ready, holder, nil, true)
        builder.event(time + 200, :resumed, other)
      end
    end
  end

  def each_moment(builder, count, step)
    builder.thread(1, state: :running)
    count.times { yield Traffic::START + ((_1 + 1) * step), _1 }
  end
end
