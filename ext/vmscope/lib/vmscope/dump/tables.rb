# frozen_string_literal: true

module VMScope
  class Dump
    # A thread, with its state at the start of the dump.
    ThreadInfo = Data.define(:id, :name, :ractor, :state, :reason)

    # One frame of a location.
    Frame = Data.define(:path, :line, :label)

    # What the events of a dump refer to: threads, locations and span names.
    class Tables
      attr_reader :threads, :locations, :span_names

      def initialize(sections)
        @sections = sections
        @strings = read_strings
        @threads = read_threads.freeze
        @locations = read_locations.each_value(&:freeze).freeze
        @span_names = rows(:spans, 2).to_h.transform_values! { |name| string(name) }.freeze
      end

      private

      def rows(name, width)
        bytes = @sections.fetch(name)
        raise Error, "corrupt dump: the #{name} section ends inside a row" unless (bytes.bytesize % (4 * width)).zero?

        Container.integers(bytes, "L<*").each_slice(width)
      end

      def read_strings
        bytes = @sections.fetch(:strings)
        sizes = rows(:string_sizes, 1).map(&:first)
        raise Error, "corrupt dump: the strings do not match their sizes" unless sizes.sum == bytes.bytesize

        offset = 0
        [nil, *sizes.map { |size| Container.text(bytes.byteslice((offset += size) - size, size).to_s) }]
      end

      def string(number) = entry(@strings, number, "string")

      def entry(list, number, what)
        list.fetch(number) { raise Error, "corrupt dump: there is no #{what} #{number}" }
      end

      def read_threads
        threads = {} #: Hash[Integer, ThreadInfo]
        rows(:threads, 4).each do |id, name, ractor, state|
          raise Error, "corrupt dump: thread #{id} is listed twice" if threads.key?(id)

          threads[id] = ThreadInfo.new(id, string(name), ractor, entry(STATES, state & 0xff, "thread state"),
                                       entry(REASONS, state >> 8, "reason"))
        end
        threads
      end

      def read_locations
        locations = {} #: Hash[Integer, Array[Frame]]
        rows(:frames, 4).each do |id, path, line, label|
          raise Error, "corrupt dump: a frame belongs to no location" if id.zero?

          (locations[id] ||= []) << Frame.new(string(path) || "", line, string(label) || "")
        end
        locations
      end
    end
  end
end
