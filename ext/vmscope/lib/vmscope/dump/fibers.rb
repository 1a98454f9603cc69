# frozen_string_literal: true

module VMScope
  # The stretches of a dump in which a fiber is on its thread's nesting.
  class DumpFibers
    # Yields thread, fiber, depth, from and to, in order of +to+. An end that is missing is taken to
    # be the dump's or the thread's. Fibers are numbered from 1, as their ids are addresses.
    def self.each(dump, &block) = new(dump, block).run

    def initialize(dump, block)
      @dump = dump
      @block = block
      @numbers = Hash.new { |numbers, id| numbers[id] = numbers.size + 1 }
      @stacks = Hash.new { |stacks, thread| stacks[thread] = [] }
    end

    def run
      @dump.each_event do |time, kind, thread, fiber, depth|
        case kind
        when :fiber_call then @stacks[thread] << [@numbers[fiber], depth, time]
        when :fiber_return then finish(thread, @stacks[thread].pop || [@numbers[fiber], depth, @dump.start_ns], time)
        when :exited then unwind(thread, time)
        end
      end
      @stacks.keys.each { |thread| unwind(thread, @dump.end_ns) } # rubocop:disable Style/HashEachMethods
    end

    private

    def finish(thread, entry, time) = @block.call(thread, entry[0], entry[1], entry[2], time)

    def unwind(thread, time) = @stacks.delete(thread)&.reverse_each { |entry| finish(thread, entry, time) }
  end
  private_constant :DumpFibers
end
