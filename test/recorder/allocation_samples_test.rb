# frozen_string_literal: true

require_relative "recorder_test_case"

# Samples of allocations, against programs whose shares are known.
class AllocationSamplesTest < RecorderTestCase
  # Each of the lambdas is on a line of its own. Their true counts come from running each alone.
  SETUP = <<~RUBY
    # frozen_string_literal: true
    require "objspace"
    def allocated = VMScope::Report.new(take_dump, limit: 50).to_h.dig(:memory, :allocated)

    def truth(maker)
      maker.call
      time = ThreadTime.measure { maker.call }
      slot = [ObjectSpace.memsize_of(maker.call) - time.malloc_bytes, 40].max
      { objects: time.allocations, bytes: (time.allocations * slot) + time.malloc_bytes }
    end

    # A long recording is no more precise than 3,000 samples, as its interval grows. So this adds up eight.
    def record_in_parts(makers, order, **settings)
      order.each_slice(order.size / 8).map do |part|
        Timeline.start(sample_interval: nil, **settings)
        part.each { makers[_1].call }
        Timeline.stop
        allocated
      end
    end

    # The narrowest margin is about five standard deviations.
    def assert_shares(makers, order, **settings)
      ThreadTime.enable
      calls = order.tally
      known = makers.each_with_index.to_h { |maker, i| [maker.source_location.last, truth(maker).transform_values { _1 * calls[i] }] }
      parts = record_in_parts(makers, order, **settings)
      lines = parts.flat_map { _1[:lines] }.group_by { _1.dig(:location, :line) }
      %i[objects bytes].each do |unit|
        whole, found = [known.values, parts].map { |all| all.sum { _1[unit] } }
        assert_in_epsilon whole, found, 0.12, unit
        known.each do |number, own|
          assert_in_delta own[unit].fdiv(whole), lines.fetch(number).sum { _1[unit] }.fdiv(found), 0.03, "\#{unit} of line \#{number}"
        end
      end
      parts.last[:lines]
    end
  RUBY

  def assert_program(source, ...) = super(SETUP + source, ...)

  # The periods divide the slots of a page and the interval.
  def test_a_periodic_program
    assert_program <<~RUBY
      makers = [-> { Object.new },
                -> { Object.new },
                -> { Object.new }]
      assert_shares(makers, [0, 1, 1, 1, 2, 2, 2, 2] * 200_000, allocation_interval: 5 << 10)
    RUBY
  end

  def test_mixed_slot_sizes
    source = <<~RUBY
      makers = [-> { Object.new },
                -> { Array.new(8) },
                -> { "." * 130 },
                -> { Array.new(78) }]
      random = Random.new(17)
      order = Array.new(1000) { [0, 0, 0, 0, 1, 1, 1, 2, 2, 3].sample(random:) } * 700
      lines = assert_shares(makers, order, allocation_interval: 2 << 10)
      assert_equal %w[Object Array String Array], lines.sort_by { _1.dig(:location, :line) }.first(4).map { _1[:class] }
    RUBY
    assert_program source
    assert_program source, "--yjit-call-threshold=1" if defined?(RubyVM::YJIT)
  end

  def test_blocks_smaller_and_larger_than_the_interval
    assert_program <<~RUBY
      makers = [-> { Object.new },
                -> { "." * 2000 },
                -> { "." * 100_000 },
                -> { "." * 4_000_000 }]
      order = ([0] * 40_000) + ([1] * 2000) + ([2] * 30) + [3]
      lines = assert_shares(makers, order.shuffle(random: Random.new(3)) * 32, allocation_interval: 8 << 10)
      assert_equal 3, lines.count { _1[:in_blocks] > 0.9 }
    RUBY
  end

  def test_a_block_that_grows_counts_for_its_growth
    assert_program <<~RUBY
      ThreadTime.enable
      Timeline.start(allocation_interval: 64 << 10)
      time = ThreadTime.measure { 300.times { [].then { |list| 40.times { list.concat(@piece ||= [0] * 2000) } } } }
      Timeline.stop
      assert_in_epsilon time.malloc_bytes, allocated[:bytes], 0.1
    RUBY
  end

  def test_without_an_interval_there_are_counts_and_sizes_but_no_samples
    assert_program <<~RUBY
      Timeline.start(allocation_interval: nil)
      kept = Timeline.span("work") { Array.new(3000) { "." * 10_000 } }
      4.times { GC.start }
      report = VMScope::Report.new(take_dump)
      memory = report.to_h[:memory]
      assert_equal [false, nil, nil, []], memory.values_at(:sampled, :allocated, :gc, :retained)
      assert_operator memory.dig(:routes, 0, :allocations), :>, kept.size
      assert_operator memory[:sizes].last[:rss_bytes], :>, 30_000_000
      assert_operator memory[:sizes].last[:heap_bytes], :>, 0
      assert_empty entries(take_dump, :history, :allocation) + entries(take_dump, :memory, :kept)
      assert_match(/^Memory$/, report.to_s)
    RUBY
  end

  def test_a_bad_interval_is_named
    assert_program <<~RUBY
      [0, 1023, (1 << 30) + 1, 4096.0, "4K", false].each do |interval|
        error = assert_raises(ArgumentError) { Timeline.start(allocation_interval: interval) }
        assert_match(/allocation_interval .* not \#{interval.inspect}/, error.message)
        refute Timeline.running?
      end
    RUBY
  end
end
