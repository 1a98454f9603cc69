# frozen_string_literal: true

module VMScope
  class Report
    # Ranges of time, which may overlap. A moment counts once for each range that it is in.
    class Windows
      # Windows for each thread, or for each GVL.
      def self.table = Hash.new { |table, key| table[key] = new }

      def self.of_spans(spans) = spans.each_with_object(table) { |span, all| all[span.thread].add(span.from, span.to) }

      def initialize
        @times = []
        @steps = []
      end

      def add(from, to, weight = 1)
        @times << from << to
        @steps << weight << -weight
        self
      end

      # Yields from, to and weight, in order, with no overlap and none empty.
      def each(&)
        return sweep(&) unless @times.size == 2

        yield @times[0], @times[1], @steps[0] if @times[1] > @times[0]
      end

      private

      def sweep
        origin = from = @times.min or return
        bias = @steps.max || 0
        radix = (2 * bias) + 1
        weight = 0
        # Each edge as one Integer, since those sort many times faster than pairs.
        edges = Array.new(@times.size) { |index| ((@times[index] - origin) * radix) + @steps[index] + bias }
        edges.sort!.each do |edge|
          time = origin + (edge / radix)
          yield from, time, weight if weight >= 1 && time > from
          weight += (edge % radix) - bias
          from = time
        end
      end
    end
    private_constant :Windows
  end
end
