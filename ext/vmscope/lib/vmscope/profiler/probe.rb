# frozen_string_literal: true

module VMScope
  module Profiler
    # Loops that do nothing but cause one kind of event, for Calibration to time. Each is the `empty` loop and
    # EVENTS events.
    class Probe
      KINDS = %i[line block c_block operator attribute c_call call].freeze
      TURNS = 40
      EVENTS = 6 * TURNS

      attr_reader :own

      def initialize
        @own = self
        @items = Array.new(EVENTS)
      end

      def run(kind) = __send__(kind) { |value| value }

      # By recursion, which gives each round its own nodes in a call tree.
      def rounds(count)
        [:empty, *KINDS].each { |kind| run(kind) }
        rounds(count - 1) if count > 1
      end

      private

      def empty
        turn = 0
        turn += 1 while turn < TURNS
      end

      def operator
        turn = 0
        turn = turn - 1 + 1 - 1 + 1 - 1 + 1 + 1 while turn < TURNS
      end

      def attribute
        turn = 0
        turn = (own.own.own.own.own.own && turn) + 1 while turn < TURNS
      end

      def c_call
        turn = 0
        turn = turn.next.pred.next.pred.next.pred + 1 while turn < TURNS
      end

      def call
        turn = 0
        turn = same(same(same(same(same(same(turn)))))) + 1 while turn < TURNS
      end

      def block
        turn = 0
        turn = yield(yield(yield(yield(yield(yield(turn)))))) + 1 while turn < TURNS
      end

      def c_block(&)
        @items.reverse_each(&)
        turn = 0
        turn += 1 while turn < TURNS
      end

      def line
        turn = 0
        while turn < TURNS
          first = turn
          second = first
          third = second
          turn = third
          first = turn
          second = first
          turn = second + 1
        end
      end

      def same(value) = value
    end
    private_constant :Probe
  end
end
