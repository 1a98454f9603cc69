# frozen_string_literal: true

module VMScope
  # Reduces a dump's locations to the lines that a user would look at. Equal sites share a number,
  # and 0 stands for none.
  class DumpSites
    # By pattern, as a dump may be read on another machine: Ruby's built-in code, its library, and gems.
    FOREIGN = %r{\A<internal:|/ruby/(?:\d+\.\d+\.\d+|site_ruby/|vendor_ruby/)|/bundler/gems/|/gems/[^/]+-\d[^/]*/}

    def initialize(dump)
      @dump = dump
      @by_location = { 0 => 0 }
      @numbers = { nil => 0 }
      @sites = [nil]
    end

    def number(location_id) = @by_location[location_id] ||= intern(reduce(@dump.location(location_id) || []))

    # The application's frame, with the innermost one where that is another.
    def [](number) = @sites[number]

    def to_a = @sites

    private

    def intern(site) = @numbers[site] ||= (@sites << site).size - 1

    def reduce(frames)
      innermost = frames.first or return
      with_lines = frames.reject { |frame| frame.path.empty? || frame.line.zero? }
      chosen = with_lines.find { |frame| !FOREIGN.match?(frame.path) } || with_lines.first || innermost
      { **describe(chosen), innermost: chosen == innermost ? nil : describe(innermost) }
    end

    def describe(frame) = { path: frame.path, line: frame.line, label: frame.label }
  end
  private_constant :DumpSites
end
