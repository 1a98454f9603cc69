# frozen_string_literal: true

require_relative "cluster_case"

# What `vmscope diff` finds between seeded runs, whose spans vary by a tenth and whose samples fall by chance.
class DiffTest < ClusterCase
  # A step is a line, its milliseconds, and what it is inside or the reason that it waits.
  SHOP = { "cart" => [[10, 6, "Array#sum"], [11, 6, "Array#map"]], "search" => [[20, 2, :io], [21, 8, "Array#sort"]],
           "stock" => [[30, 5, :io], [31, 5, :io], [32, 2, "String#*"]] }.freeze

  def test_a_slower_line_is_named_and_the_same_code_gives_nothing
    record("before", SHOP)
    results = (1..5).map do |seed|
      record("same", SHOP, seed:)
      record("after", changed("cart", 1, 8.4), seed:)
      [changes("before", "same"), changes]
    end

    assert_equal [[[], [["cart", "slower", "cpu", [[11, 11]]]]]], results.uniq
  end

  def test_the_words_for_a_wait_that_moved
    record("before", SHOP, spread: 0)
    record("after", moved(changed("stock", 1, 8)) { _1 + 3 }, spread: 0)

    assert_includes compared.to_s, <<~TEXT
      Changes
        1. "stock" is 3.00 ms (25%) slower: its time waiting for I/O went from 10.0 ms to 13.0 ms. The time at app/shop.rb:34 in Shop#stock, which was line 31, went from 5.00 ms (200 waits) to 8.00 ms (200 waits).
    TEXT
    assert_equal(%w[stock slower cart same search same],
                 compared.to_h[:routes].flat_map { _1.values_at(:name, :verdict) })
  end

  def test_a_cold_start_is_no_change_and_its_line_is_not_blamed_for_one
    cold = ->(story) { story.span("stock") { story.wait(3000, :io, app(5)) } }
    record("before", SHOP)
    record("same", SHOP, &cold)
    record("after", changed("stock", 1, 8), &cold)

    assert_equal [[], [["stock", "slower", "io", [[31, 31]]]]], [changes("before", "same"), changes]
  end

  def test_time_behind_others_does_not_hide_a_change
    queued = ->(routes) { routes.transform_values { |steps| [*steps, [40, 100, :preempted]] } }
    record("before", queued.call(SHOP))
    record("after", queued.call(changed("stock", 1, 8)))

    assert_equal [["stock", "slower", "io", [[31, 31]]]], changes
  end

  def test_a_faster_route_and_a_line_that_is_gone
    record("before", SHOP)
    record("after", SHOP.merge("search" => SHOP["search"].drop(1)))

    assert_equal [["search", "faster", "io", [[20, nil]]]], changes
  end

  def test_lines_that_take_each_others_numbers_under_another_root
    record("before", SHOP, root: "/srv/releases/1")
    record("after", moved(changed("cart", 0, 9)) { _1 + 1 }, root: "/srv/releases/2")

    assert_equal [["cart", "slower", "cpu", [[10, 11]]]], changes
  end

  def test_a_root_that_is_a_link_to_the_release
    record("before", SHOP, root: "/srv/current", folder: "/srv/releases/1")
    record("after", changed("stock", 0, 8), root: "/srv/current", folder: "/srv/releases/2")

    assert_equal [["stock", "slower", "io", [[30, 30]]]], changes
  end

  def test_a_new_line_pushes_the_others_down
    record("before", SHOP)
    record("after", SHOP.merge("stock" => [[30, 3, :io], *moved(SHOP) { _1 + 1 }["stock"]]))

    assert_equal [["stock", "slower", "io", [[nil, 30]]]], changes
  end

  def test_a_new_line_that_is_like_an_old_one_is_not_singled_out
    record("before", SHOP)
    record("after", SHOP.merge("search" => [[20, 2, :io], [21, 2, :io], [22, 8, "Array#sort"]]))

    assert_includes compared.to_h[:changes][0][:text], "at one of the like lines of Shop#search in app/shop.rb went"
  end

  def test_the_lines_of_a_renamed_method_are_not_taken_for_new_work
    record("before", SHOP)
    record("after", changed("stock", 1, 7), owner: "Store")

    assert_equal [["stock", "slower", "io", []]], changes
  end

  def test_a_slower_machine_is_no_change
    record("before", SHOP)
    record("after", SHOP, speed: 1.3)

    assert_empty changes
    assert_equal %w[cart cpu], compared.to_h[:unclear][0].values_at(:span, :cause)
  end

  def test_a_change_is_found_on_a_slower_machine
    record("before", SHOP)
    record("after", changed("cart", 0, 10), speed: 1.3)

    assert_equal [["cart", "slower", "cpu", [[10, 10]]]], changes
  end

  def test_a_line_that_is_slower_in_the_only_route_is_told_by_its_share
    record("before", SHOP.slice("cart"), count: 600)
    record("after", changed("cart", 0, 9).slice("cart"), count: 600)

    assert_equal [["cart", "slower", "cpu", [[10, 10]]]], changes
  end

  def test_waits_that_a_busy_machine_stretches_are_no_change
    record("before", SHOP)
    record("after", SHOP, busy: 0.5)

    assert_empty changes
    assert_equal %w[io off_cpu], compared.to_h[:unclear].map { _1[:cause] }.uniq.sort
    assert_match(/: its time off the CPU went from /, compared.to_s)
  end

  def test_more_gc_is_a_change_unless_the_machine_was_busier
    with_gc = ->(length) { SHOP.merge("cart" => [*SHOP["cart"], [12, length, :gc]]) }
    record("before", with_gc.call(1), spread: 0)
    record("after", with_gc.call(6), spread: 0)
    record("busy", with_gc.call(6), spread: 0, busy: 0.3)

    assert_equal [[["cart", "slower", "gc", [[12, 12]]]], []], [changes, changes("before", "busy")]
  end

  def test_routes_that_cannot_be_compared
    record("before", SHOP.except("stock"), count: 4)
    record("after", changed("cart", 0, 60).except("search"), count: 4)

    assert_equal({ "cart" => "too_few", "search" => "gone", "stock" => "new" },
                 compared.to_h[:routes].to_h { _1.values_at(:name, :verdict) })
  end

  private

  def compared(before = "before", after = "after") = VMScope::Diff.new(dumps(before), dumps(after))
  def moved(routes) = routes.transform_values { |steps| steps.map { |line, *rest| [yield(line), *rest] } }

  def changed(route, place, length)
    SHOP.merge(route => SHOP[route].map.with_index { |step, at| at == place ? [step[0], length, step[2]] : step })
  end

  def changes(...)
    compared(...).to_h[:changes].map do |change|
      [*change.values_at(:span, :direction, :cause),
       change[:lines].map { |line| line.values_at(:before, :after).map { _1&.dig(:location, :line) } }]
    end
  end

  def record(name, routes, seed: 0, count: 200, spread: 0.1, speed: 1, busy: 0, root: "/srv", folder: root,
             owner: "Shop")
    random = Random.new(name.sum + seed)
    process(1, name, root:) do |story|
      yield story if block_given?
      (routes.to_a * count).each do |route, steps|
        story.span(route) do
          steps.each do |line, length, what|
            frame = ["#{folder}/app/shop.rb", line, "#{owner}##{route}"]
            length *= 1 + (spread * random.rand(-1.0..1.0))
            next story.collect(length.round, frame) if what == :gc
            next story.wait(length + (3 * busy), what, frame) if what.is_a?(Symbol)

            compute(story, length * speed, [c(what), frame], random, busy)
          end
        end
      end
    end
  end

  def compute(story, length, frames, random, busy)
    off_cpu = (length * busy / (1 - busy)).round
    story.run(length + off_cpu, off_cpu:)
    ticks = ((length / 5.0) + random.rand).floor
    story.builder.sample(story.now, 1, story.builder.location(*frames), ticks:) if ticks.positive?
  end
end
