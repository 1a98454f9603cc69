# frozen_string_literal: true

module VMScope
  # The spans and the GC pauses of a dump, each with both of its ends.
  class DumpOutline
    LOST_NAME = "(name lost)"

    # +from+ includes the lead-in. An end that is missing is taken to be the dump's or the thread's, and
    # makes the span partial. +fiber+ is nil for the root.
    class Span
      attr_reader :name_index, :thread, :fiber, :from, :lead_in
      attr_accessor :to, :partial

      def initialize(name_index, thread, fiber, time, lead_in)
        @name_index = name_index
        @thread = thread
        @fiber = fiber
        @from = time - lead_in
        @to = -1
        @lead_in = lead_in
        @partial = false
      end

      def wall = to - from

      def cut_off(time)
        @to = time
        @partial = true
      end
    end

    # +location+ is where the pause's run began. +run+ is nil if the pause has no end.
    class Pause
      attr_reader :thread, :from
      attr_accessor :to, :location, :run, :major, :span

      def initialize(thread, from, to, location)
        @thread = thread
        @from = from
        @to = to
        @location = location
        @major = false
      end

      def ns = to - from
    end

    # +begun+ has a span for each span_begin, and +pauses+ a pause for each gc_enter, in their order.
    # +inherited+ has the spans that began before the dump, in the order of their ends.
    # +names+ has nil, and then each name of a span once.
    attr_reader :begun, :inherited, :pauses, :names

    def initialize(dump)
      @dump = dump
      @begun = []
      @inherited = []
      @pauses = []
      @names = [nil]
      @name_indexes = {}
      @open_spans = {}
      @open_pauses = {}
      @exits = {}
      @fibers = Hash.new { |stacks, thread| stacks[thread] = [] }
      dump.each_event { |time, kind, thread, first, second| step(time, kind, thread, first, second) }
      cut_off_unended
    end

    # A span comes after those around it.
    def spans = @inherited.reverse + @begun

    def name(span) = @names[span.name_index] || LOST_NAME

    def any_fibers? = !@fibers.empty?

    # Whether the thread switches fibers.
    def fibers?(thread) = @fibers.key?(thread)

    private

    def step(time, kind, thread, first, second)
      case kind
      when :span_begin then begin_span(time, thread, first, second)
      when :span_end then end_span(time, thread, first)
      when :gc_enter then @pauses << (@open_pauses[thread] = Pause.new(thread, time, @dump.end_ns, first))
      when :gc_exit then end_pause(time, thread, first, second)
      when :fiber_call, :fiber_return then switch(@fibers[thread], kind, first)
      when :exited then @exits[thread] = time
      end
    end

    def switch(stack, kind, fiber) = kind == :fiber_call ? stack.push(fiber) : stack.pop

    def new_span(id, thread, time, lead_in)
      name = @dump.span_name(id) || LOST_NAME
      name_index = @name_indexes[name] ||= (@names << name).size - 1
      Span.new(name_index, thread, (@fibers[thread].last if fibers?(thread)), time, lead_in)
    end

    def begin_span(time, thread, id, lead_in)
      span = @open_spans[id] = new_span(id, thread, time, [lead_in, time - @dump.start_ns].min)
      span.partial = span.lead_in < lead_in
      @begun << span
    end

    def end_span(time, thread, id)
      span = @open_spans.delete(id)
      return span.to = time if span

      @inherited << new_span(id, thread, @dump.start_ns, 0).tap { |inherited| inherited.cut_off(time) }
    end

    def cut_off_unended
      @begun.each { |span| span.cut_off([@exits.fetch(span.thread, @dump.end_ns), span.from].max) if span.to.negative? }
    end

    def end_pause(time, thread, run, major)
      pause = @open_pauses.delete(thread) or return
      previous = @pauses[-2]
      pause.location = previous.location if previous && previous.run == run && previous.location.positive?
      pause.to = time
      pause.run = run
      pause.major = major
    end
  end
  private_constant :DumpOutline
end
