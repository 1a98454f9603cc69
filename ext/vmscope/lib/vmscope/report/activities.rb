# frozen_string_literal: true

module VMScope
  class Report
    # What a thread's time goes on. +thread+ and +span+ are those of whoever is behind it: the GVL's
    # holder, the waker, or the thread itself. +let_go+ says why a holder let go at +site+.
    # Activities that differ only in the thread of one span have the same +row+.
    class Activity
      attr_reader :state, :cause, :thread, :span, :site, :let_go
      attr_accessor :row

      def initialize(state, cause, thread, span, site, let_go) # rubocop:disable Metrics/ParameterLists
        @state = state
        @cause = cause
        @thread = thread
        @span = span
        @site = site
        @let_go = let_go
      end

      def woken? = state == :blocked && !thread.nil?
    end

    # Gives each distinct Activity a number, so that tracks hold only Integers.
    class Activities
      # A track's GVL waits have no cause: the track of the Ractor's holders has that.
      WAITING = 0
      # No thread held the GVL, as the next one was still waking up.
      HANDOFF = 1
      # The thread did not exist, or the dump does not reach back that far.
      UNKNOWN = 2

      ANY_THREAD = -1

      def initialize(dump)
        @threads = [nil, ANY_THREAD, *dump.threads.keys].each_with_index.to_h
        @spans = { nil => 0 }.compare_by_identity
        @names = { nil => 0 }
        @words = Hash.new { |words, word| words[word] = words.size }
        @numbers = []
        @all = []
        [nil, :handoff, :unknown].each { |cause| number(:gvl_wait, cause, nil, nil) }
      end

      def [](number) = @all.fetch(number)

      # This runs for each interval, so the key is one Integer. There are fewer than 32 words.
      def number(state, cause, thread, span, site = 0, let_go = nil) # rubocop:disable Metrics/ParameterLists
        key = ((@spans[span] ||= (@names[span] ||= @names.size)) * @threads.size) + @threads.fetch(thread)
        key = (((((key * 32) + @words[state]) * 32) + @words[cause]) * 32) + @words[let_go]
        (@numbers[site] ||= {})[key] ||= add(Activity.new(state, cause, thread, span, site, let_go))
      end

      private

      def add(new)
        merged = new.span && new.thread && new.thread != ANY_THREAD
        new.row = merged ? number(new.state, new.cause, ANY_THREAD, new.span, new.site, new.let_go) : @all.size
        (@all << new).size - 1
      end
    end
    private_constant :Activity, :Activities
  end
end
