# frozen_string_literal: true

module VMScope
  # Reduces a dump's locations to the lines that a user would look at. Equal sites share a number,
  # and 0 stands for none.
  class DumpSites
    # By pattern, as a dump may be read on another machine: Ruby's built-in code, its library, and gems.
    FOREIGN = %r{\A<internal:|/ruby/(?:\d+\.\d+\.\d+|site_ruby/|vendor_ruby/)|/bundler/gems/|/gems/[^/]+-\d[^/]*/}

    def initialize(dump)
      @dump = dump
      @by_location = {}
      @numbers = { nil => 0 }
      @sites = [nil]
    end

    def number(location_id)
      return 0 if location_id.zero?

      @by_location[location_id] ||= intern(reduce(@dump.location(location_id) || []))
    end

    # The application's frame, with the innermost one where that is another.
    def [](number) = @sites[number]

    def to_a = @sites

    private

    def intern(site) = @numbers[site] ||= (@sites << site).size - 1

    def reduce(frames)
      innermost = frames.first or return
      chosen = frames.find { |frame| !frame.path.empty? && !FOREIGN.match?(frame.path) } || innermost
      { path: chosen.path, line: chosen.line, label: chosen.label,
        innermost: chosen == innermost ? nil : describe(innermost) }
    end

    def describe(frame) = { path: frame.path, line: frame.line, label: frame.label }
  end
  private_constant :DumpSites
end
