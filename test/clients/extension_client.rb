# frozen_string_literal: true

require_relative "helper"

# One binary, compiled and linked against stock, runs on both Rubies.
class ExtensionClient < ClientTest
  STOCK = ENV.fetch("VMSCOPE_STOCK")
  EXTENSION = ENV.fetch("VMSCOPE_STOCK_EXTENSION")

  require EXTENSION

  # The binary's run path names stock's folder, so the linker could have loaded that libruby too.
  def test_it_calls_our_libruby_and_no_other
    ours = File.realpath(RbConfig::CONFIG["LIBRUBY_SO"], RbConfig::CONFIG["libdir"])

    assert_respond_to Fiber, :nesting
    assert_equal ours, File.realpath(StockBuilt.libruby)
    assert_equal [ours], File.read("/proc/self/maps").scan(%r{/\S*/libruby\S*}).uniq
    refute_equal ours, File.realpath(on_stock("StockBuilt.libruby"))
  end

  def test_its_gvl_hook_gets_what_it_gets_on_stock
    expected = %w[suspended ready resumed]

    assert_equal expected, on_stock("Thread.new { StockBuilt.gvl_events }.value")
    assert_equal expected, Thread.new { StockBuilt.gvl_events }.value
  end

  def test_its_tracepoint_gets_no_new_event
    expected = [42, :fiber_switch, :fiber_switch]

    assert_equal expected, on_stock("StockBuilt.fiber_events(41)")
    assert_equal expected, StockBuilt.fiber_events(41)
  end

  private

  def on_stock(code)
    dump = output_of(STOCK, "--disable-gems", "-r", EXTENSION, "-e", "print Marshal.dump(#{code})", binmode: true)
    Marshal.load(dump) # rubocop:disable Security/MarshalLoad
  end
end
