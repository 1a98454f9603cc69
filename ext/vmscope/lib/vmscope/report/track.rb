# frozen_string_literal: true

module VMScope
  class Report
    # The activity numbers of a thread, or of a GVL, one after another from the start of the dump.
    class Track
      def initialize(start, filler)
        @end = start
        @ends = [start]
        @activities = [filler]
        @filler = filler
      end

      # Whatever lies before the end of the track is cut off.
      def add(from, to, activity)
        extend_to(from, @filler) if from > @end
        extend_to(to, activity) if to > @end
      end

      def replace(since, old, new)
        index = @ends.size
        while (index -= 1) >= 1 && @ends[index] > since
          @activities[index] = new if @activities[index] == old
        end
      end

      # Yields activity, from, to and weight for each piece of the track that is in the windows.
      # The time taken is that of the pieces, however many windows cover each.
      def each_piece(windows)
        index = 0
        windows.each do |from, to, weight|
          index = seek(index, from)
          while (finish = @ends[index]) && finish < to
            yield @activities[index], from, finish, weight
            from = finish
            index += 1
          end
          yield @activities[index] || @filler, from, to, weight
        end
      end

      # Adds the same pieces to a Tally. A GVL's track has the most, and a yield for each is slower.
      def add_up(windows, tally)
        index = 0
        windows.each do |from, to, weight|
          index = seek(index, from)
          while (finish = @ends[index]) && finish < to
            tally.add(@activities[index], (finish - from) * weight)
            from = finish
            index += 1
          end
          tally.add(@activities[index] || @filler, (to - from) * weight)
        end
      end

      private

      def extend_to(time, activity)
        @ends << (@end = time)
        @activities << activity
      end

      # The first index from +index+ on that ends after +time+. It is most often near.
      def seek(index, time)
        stride = 1
        while stride >= 1
          finish = @ends[index + stride - 1]
          passed = finish && finish <= time
          index += stride if passed
          stride = passed ? stride * 2 : stride / 2
        end
        index
      end
    end
    private_constant :Track
  end
end
