# frozen_string_literal: true

module Stress
  # Uses GC::Profiler while other threads and Ractors do the same. It cannot know which records
  # there should be, so it checks what holds for any of them.
  class ProfilerUser
    STEPS = %i[enable enable collect collect collect read read report follow clear configure disable].freeze
    LINE = /\A(GC \d+ invokes\.|Index .*|# [1-9]\d* records missed| *[1-9]\d* +\d+\.\d+( +[1-9]\d*){3} +\d+\.\d+)\n\z/

    def initialize(random)
      @random = random
      @errors = []
    end

    # Returns the errors.
    def run
      5.times { send(STEPS.sample(random: @random)) }
      @errors
    end

    # As the sink of a report.
    def write(line)
      @errors << "GC::Profiler wrote #{line.dump}" unless LINE.match?(line)
      Thread.pass
    end

    private

    def enable = GC::Profiler.enable
    def disable = GC::Profiler.disable
    def clear = GC::Profiler.clear
    def configure = GC::Profiler.configure(max_records: [nil, 1, 5].sample(random: @random))
    def collect = GC.start(full_mark: false, immediate_sweep: @random.rand(2).zero?)
    def report = GC::Profiler.report(self)

    def read
      records = GC::Profiler.raw_data(limit: 20) || []
      records.each { @errors << "GC::Profiler has a false record: #{_1}" unless whole?(_1) }
      records.each_cons(2) do |earlier, later|
        @errors << "GC::Profiler has #{later} after #{earlier}" unless in_order?(earlier, later)
      end
    end

    def whole?(record)
      sizes = [1, *record.fetch_values(:HEAP_SURVIVED_SIZE, :HEAP_USE_SIZE, :HEAP_TOTAL_SIZE)]
      sizes == sizes.sort && record[:GC_TIME].positive? && record[:GC_WALL_TIME].between?(1e-9, record[:GC_PAUSE_TIME])
    end

    def in_order?(earlier, later)
      later[:GC_SEQUENCE] == earlier[:GC_SEQUENCE] + 1 &&
        %i[GC_INVOKE_TIME GC_INVOKE_WALL_TIME].all? { earlier[_1] <= later[_1] }
    end

    def follow
      Thread.handle_interrupt(Object => :never) do
        follower = Thread.new do
          Thread.handle_interrupt(Object => :immediate) { GC::Profiler.report(self, follow: true) }
        end
        2.times { collect || Thread.pass }
        follower.kill.join
      end
    end
  end
end
