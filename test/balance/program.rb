# frozen_string_literal: true

require_relative "generator"

module Balance
  # What a generated program inherits: the things that its forms name, and a way to run it.
  class Program
    POINT = Struct.new(:x).new.freeze
    REPEATS = 20

    def self.source(seed) = Generator.new(seed).source

    def self.generate(seed)
      verbose = $VERBOSE
      $VERBOSE = nil # Generated code has unreachable statements.
      Class.new(self).tap { |program| program.class_eval(source(seed), "program-#{seed}") }.new
    ensure
      $VERBOSE = verbose
    end

    attr_accessor :value

    def initialize
      @repeats = 0
    end

    FROZEN = new.freeze

    # Calls each method in turn in a new thread, and waits for every thread that this has led to.
    def run
      report = Thread.report_on_exception
      Thread.report_on_exception = false
      others = Thread.list
      Thread.new { Generator::METHODS.times { |index| attempt("m#{index}") } }
      while (thread = (Thread.list - others).first)
        finish(thread)
      end
    ensure
      Thread.report_on_exception = report
    end

    # Has another thread call this method of the current one. It does not block, so a hook can use it.
    def interrupt(*message)
      target = Thread.current
      sender = Thread.new { target.public_send(*message) }
      Thread.pass while sender.alive?
    end

    # The last method, and those that `super` reaches.
    (0..Generator::METHODS).each { |index| define_method(:"m#{index}") { |*, &block| block&.call } }

    private

    def attempt(name)
      catch(:out) { public_send(name) }
    rescue Exception # rubocop:disable Lint/RescueException
      nil
    end

    def finish(thread)
      thread.join
    rescue Exception # rubocop:disable Lint/RescueException
      raise if thread.alive?
    end

    def again? = (@repeats += 1) < REPEATS && @repeats % 3 != 0
    def park = Fiber.yield
    def recurse = recurse
    def recurse_through_c = 1.upto(1) { recurse_through_c }
    def unpackable = Class.new { def to_ary = raise(IOError) }.new
    def method_missing(name, *) = name == :ghost ? yield : super
    def respond_to_missing?(name, *) = name == :ghost
  end
end
