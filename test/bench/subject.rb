# frozen_string_literal: true

require "fileutils"
require "open3"

module Bench
  # Repeated measurements of one quantity.
  Sample = Struct.new(:readings) do
    def median = readings.sort[readings.size / 2]
    def spread = (readings.max - readings.min) / median
  end

  # One of the two Rubies. Its folder holds the extension as built for it, and callgrind's output.
  class Subject
    WORKLOAD = File.join(__dir__, "workload.rb")
    CALLGRIND = %w[valgrind --quiet --vgdb=no --tool=callgrind --dump-before=bench_mark].freeze
    REPEATS = 3
    SECONDS = 0.1
    TIME_LIMIT = "120"

    attr_reader :name

    def initialize(name, ruby, folder)
      @name = name
      @ruby = ruby
      @folder = File.join(folder, name)
    end

    def nanoseconds(row, hook, cpu) = Float(run([], ["time", SECONDS], row, hook, cpu))

    # The instructions of one operation, in all threads: a double batch less a batch, so that
    # whatever a batch does only once drops out.
    def instructions(row, hook, cpu)
      output = File.join(@folder, "callgrind", [row.name, hook&.name].compact.join("+").tr_s(", ", "+"), "out")
      FileUtils.rm_rf(File.dirname(output))
      FileUtils.mkdir_p(File.dirname(output))
      run([*CALLGRIND, "--callgrind-out-file=#{output}"], ["instructions", REPEATS], row, hook, cpu)

      # The odd dumps hold what came between the batches.
      totals = (1..(2 * REPEATS)).map { |batch| Integer(File.read("#{output}.#{2 * batch}")[/^totals: (\d+)/, 1]) }
      Sample.new(totals.each_slice(2).map { |single, double| (double - single).fdiv(row.batch) })
    end

    private

    # The environment is empty, so that no setting of the caller's, such as RUBY_YJIT_ENABLE, counts.
    def run(wrapper, arguments, row, hook, cpu)
      command = ["timeout", "--foreground", "--signal=KILL", TIME_LIMIT, "taskset", "--cpu-list", cpu, *wrapper,
                 @ruby, "--disable-gems", "-I", @folder, WORKLOAD, *arguments, row.name, *hook&.name].map(&:to_s)
      output, errors, status = Open3.capture3(ENV.slice("PATH").merge(row.env), *command, unsetenv_others: true)
      abort "error: #{row.name} failed on #{name} (#{status})\n#{command.join(" ")}\n#{errors}" unless status.success?
      output
    end
  end
end
