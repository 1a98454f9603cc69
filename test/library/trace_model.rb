# frozen_string_literal: true

# What a trace should say of a builder's steps, worked out in the plainest way. It takes valid traffic of one Ractor,
# in which a thread's spans do not nest.
class TraceModel
  Piece = Struct.new(:thread, :from, :to, :state, :cause, :actor, :name, :stack)
  Span = Struct.new(:name, :thread, :from, :to)
  Tick = Struct.new(:time, :thread, :name, :stack, :weight)

  attr_reader :spans

  def initialize(builder)
    @builder = builder
    @pieces = Hash.new { |pieces, thread| pieces[thread] = [] }
    @spans, @ticks = Array.new(2) { [] }
    @open, @left, @present = Array.new(3) { {} }
    builder.threads.each_value { enter(builder.options[:start_ns], _1.id, :blocked, _1.reason) }
    builder.each_step { |time, kind, thread, first, second| step(time, kind, thread, first, second) }
    builder.threads.each_key { leave(builder.end_ns, _1) }
  end

  # Takes windows as thread, from and to. Gives the time by state, cause, thread, span name and exact stack.
  def times(windows)
    each_part(windows).with_object(Hash.new(0)) do |(piece, from, to), times|
      next times[key(piece, piece.state)] += to - from unless piece.state == :gvl_wait

      held = holds.sum { |hold| overlap(hold, from, to).tap { times[key(hold, :gvl_wait)] += _1 if _1.positive? } }
      times[[:gvl_wait, :handoff, nil, nil, 0]] += to - from - held if held < to - from
    end
  end

  # The weight and the number of distinct ticks, by state, thread, span name and stack.
  def evidence(windows)
    found = each_part(windows).flat_map { |piece, from, to| ticks(piece, from, to).map { [piece.state, _1] } }
    found.group_by { |state, tick| [state, tick.thread, tick.name, tick.stack] }.transform_values do |group|
      [group.sum { _1.last.weight }, group.uniq { _1.last.object_id }.size]
    end
  end

  def waker_windows(windows)
    each_part(windows).filter_map do |piece, from, to|
      [piece.actor, from, to] if piece.state == :blocked && piece.actor
    end
  end

  private

  def ticks(piece, from, to)
    @ticks.select { _1.time > from && _1.time <= to && (piece.state == :gvl_wait || _1.thread == piece.thread) }
  end

  def holds = @holds ||= @pieces.values.flatten(1).select { %i[running gc].include?(_1.state) }
  def key(piece, state) = [state, piece.cause, piece.actor, piece.name, piece.stack]
  def overlap(piece, from, to) = [[piece.to, to].min - [piece.from, from].max, 0].max
  def name(thread) = @open[thread]&.name

  def each_part(windows)
    windows.flat_map do |thread, from, to|
      @pieces[thread].select { overlap(_1, from, to).positive? }.map { [_1, [_1.from, from].max, [_1.to, to].min] }
    end.each
  end

  def leave(time, thread, waker = nil)
    piece = @present.delete(thread) or return
    piece.to = time
    piece.actor = piece.state == :blocked ? waker : thread
    piece.name = waker ? name(waker) || left_since(waker, [piece.from, time - 10_000_001].max) : name(thread)
    @pieces[thread] << piece
  end

  def left_since(thread, time) = @left[thread]&.then { _1.name if _1.to > time }

  def enter(time, thread, state, cause = :cpu, stack = nil)
    leave(time, thread)
    @present[thread] = Piece.new(thread, time, nil, state, cause, nil, nil, stack || 0)
  end

  def step(time, kind, thread, first, second)
    case kind
    when :ready then leave(time, thread, first).then { enter(time, thread, second ? :gvl_wait : :running) }
    when :suspended then enter(time, thread, :blocked, first, second)
    when :gc_enter then enter(time, thread, :gc, :gc, first)
    when :off_cpu then enter(time - first, thread, :running, :off_cpu).then { enter(time, thread, :running) }
    when :sample then sample(time, thread, first)
    else enter(time, thread, :running).then { mark(time, kind, thread, first, second) }
    end
  end

  def mark(time, kind, thread, span, lead_in)
    if kind == :span_begin
      @spans << (@open[thread] = Span.new(@builder.spans[span - 1], thread, time - lead_in, @builder.end_ns))
    end
    (@left[thread] = @open.delete(thread)).to = time if kind == :span_end
  end

  def sample(time, thread, fields)
    fields => { stack:, weight:, ticks:, first:, last: }
    ticks.times do |tick|
      after_first = Rational((first - last) * tick, [ticks - 1, 1].max)
      @ticks << Tick.new(time - first + after_first, thread, name(thread), stack, weight / ticks)
    end
  end
end
