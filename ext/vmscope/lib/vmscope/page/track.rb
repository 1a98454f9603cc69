# frozen_string_literal: true

module VMScope
  # One row of the timeline: bars in order of time that do not overlap, packed for the page's script.
  class PageTrack
    attr_reader :size, :bytes

    def initialize(origin)
      @end = origin
      @size = 0
      @bytes = "".b
    end

    # Whatever lies before the origin, or before the end of the last bar, is cut off.
    def add(from, to, kind, first, second)
      from = [from, @end].max
      to = [from, to].max
      [from - @end, to - from, kind, first, second].pack("w*", buffer: @bytes)
      @end = to
      @size += 1
    end
  end
  private_constant :PageTrack
end
