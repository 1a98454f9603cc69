# frozen_string_literal: true

require "vmscope"
require "vmscope/output/notation"

module VMScope
  # Validates a dump against the guarantees of the VM's events, in one pass. After a violation each
  # rule goes on from the event as it stands, so that one fault gives few errors.
  class Check
    require "vmscope/check/rule"
    require "vmscope/check/states"
    require "vmscope/check/causes"
    require "vmscope/check/pauses"
    require "vmscope/check/fibers"
    require "vmscope/check/spans"
    private_constant :Rule, :States, :Causes, :Pauses, :Fibers, :Spans

    # A line for each violation, in order of time.
    attr_reader :errors

    def initialize(dump)
      @dump = dump
      @errors = []
      @time = dump.start_ns
      @states = States.new(dump) { |thread_id, message| complain(thread_id, message) }
      rules = [Causes, Pauses, Fibers, Spans].map do |rule|
        rule.new(dump, @states) { |thread_id, message| complain(thread_id, message) }
      end
      # States comes last, so that the others see the state before each event.
      @rules = [*rules, @states]
      dump.each_event { |time, kind, thread_id, first, second| check(time, kind, thread_id, first, second) }
      @errors.freeze
    end

    private

    def check(time, kind, thread_id, first, second)
      @time = time
      @rules.each { |rule| rule.check(kind, thread_id, first, second) }
    end

    def complain(thread_id, message)
      thread = Output::Notation.thread({ id: thread_id, name: @dump.threads.fetch(thread_id).name })
      seconds = format("%.9f", Rational(@time - @dump.start_ns, 1_000_000_000))
      @errors << "#{seconds} s, #{thread}: #{message}"
    end
  end
end
