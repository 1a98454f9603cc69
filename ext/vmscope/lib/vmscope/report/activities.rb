# frozen_string_literal: true

module VMScope
  class Report
    # A dump has an activity for each interval, so they are not objects until they are shown. A key is
    # an Activity's fields as the bits of one Integer, lowest first. Each distinct key has a small number.
    class Activities
      STATES = %i[running gc gvl_wait blocked].freeze
      CAUSES = [nil, :cpu, :gc, :handoff, :unknown, :preempted, :pass, :sleep, :io, :mutex, :queue, :condvar, :join,
                :process, :ractor, :native, :exit].freeze
      CODES = CAUSES.each_with_index.to_h.compare_by_identity.freeze
      # A kind is a state with a cause.
      KIND_MASK = 127
      LET_GO_SHIFT = 7
      THREAD_SHIFT = 12

      def self.kind(state, cause) = (STATES.index(state) || 0) | (CODES.fetch(cause) << 2)
      def self.state(kind) = STATES[kind & 3]
      def self.cause(kind) = CAUSES.fetch((kind & KIND_MASK) >> 2)

      # The numbers of three activities. A thread's own GVL waits have no cause: the track of the holders has that.
      WAITING = 0
      # No thread held the GVL, as the next one was still waking up.
      HANDOFF = 1
      # The thread did not exist, or the dump does not reach back that far.
      UNKNOWN = 2

      attr_reader :keys

      # In a key, a thread is its position counting from 1, and a span is the index of its name. 0 is none.
      def initialize(thread_ids, span_names)
        @thread_ids = [nil, *thread_ids]
        @span_names = span_names
        @span_shift = THREAD_SHIFT + @thread_ids.size.bit_length
        @site_shift = @span_shift + span_names.size.bit_length
        @thread_mask = (1 << @span_shift) - (1 << THREAD_SHIFT)
        @span_mask = (1 << @site_shift) - (1 << @span_shift)
        @keys = []
        @numbers = {}
        [nil, :handoff, :unknown].each { |cause| number(Activities.kind(:gvl_wait, cause)) }
      end

      def number(key) = @numbers[key] ||= (@keys << key).size - 1

      # The parts of a key.
      def actor_bits(thread, span) = (thread << THREAD_SHIFT) | (span << @span_shift)
      def site_bits(site, let_go = nil) = site.zero? ? 0 : (site << @site_shift) | (CODES[let_go] << LET_GO_SHIFT)

      def thread(key) = @thread_ids[(key & @thread_mask) >> THREAD_SHIFT]
      def span(key) = (key & @span_mask) >> @span_shift
      def site(key) = key >> @site_shift
      def let_go(key) = CAUSES[(key >> LET_GO_SHIFT) & 31]
      def waker(key) = (thread(key) if Activities.state(key) == :blocked)

      # Equal for the activities of one span, or else of one thread, and 0 if there is neither.
      def owner(key) = key & (span(key).zero? ? @thread_mask : @span_mask)

      # Equal for activities that differ only in which thread ran their span.
      def row(key) = span(key).zero? || thread(key).nil? ? key : key | @thread_mask

      def [](key)
        Activity.new(Activities.state(key), Activities.cause(key), let_go(key), thread(key),
                     @span_names[span(key)], site(key))
      end
    end
    private_constant :Activities
  end
end
