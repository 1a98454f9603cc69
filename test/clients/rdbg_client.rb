# frozen_string_literal: true

require_relative "helper"
require_relative "../debugger/stepping"

# The patched rdbg beside stock's, and the two ways of docs/debugger.md for an application to get it.
class RdbgClient < ClientTest
  include Debugger::Stepping

  FIBER = "Fiber.new do\n  :inside\nend.resume\n:done\n"
  BUNDLE = File.join(RbConfig::CONFIG["bindir"], "bundle")

  def test_without_fibers_it_stops_where_stocks_does
    stock = { rdbg: [File.join(File.dirname(File.realpath(ENV.fetch("VMSCOPE_STOCK"))), "rdbg")],
              env: { "GEM_HOME" => nil, "GEM_PATH" => nil } }
    assert_steps FIBER, "next > 2", **stock
    (1..10).each { |seed| assert_equal random_walk(NO_FIBERS, seed, **stock), random_walk(NO_FIBERS, seed), seed }
  end

  def test_a_gemfile_that_pins_the_bundled_version
    assert_follows_fibers bundle(File.basename(BUNDLED_GEM).delete_prefix("debug-"))
  end

  def test_a_later_version_patched_where_bundler_installed_it
    spec = Gem::Specification.find_by_name("debug")
    refute_equal BUNDLED_GEM, spec.gem_dir
    FileUtils.cp(spec.cache_file, FileUtils.mkdir_p(path("vendor/cache")).first)
    env = bundle(spec.version, "BUNDLE_PATH" => path("vendor/bundle"))
    assert_steps FIBER, "next > 2", rdbg: [BUNDLE, "exec", "rdbg"], env: env

    installed = output_of(env, BUNDLE, "info", "debug", "--path").chomp
    assert installed.start_with?(@folder), installed
    PATCHES.each { |patch| output_of("patch", "-p1", "-d", installed, "-i", patch) }
    assert_follows_fibers env
  end

  private

  # Returns the environment that selects the bundle.
  def bundle(version, env = {})
    env.merge("BUNDLE_GEMFILE" => write("Gemfile", %(gem "debug", "#{version}")), "BUNDLE_USER_HOME" => @folder)
       .tap { |whole| output_of(whole, BUNDLE, "install", "--local", "--no-cache") }
  end

  def assert_follows_fibers(env) = assert_steps(FIBER, "next > 4", rdbg: [BUNDLE, "exec", "rdbg"], env:)
end
