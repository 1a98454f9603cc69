# frozen_string_literal: true

require "test_helper"
require "tmpdir"
require "vmscope"
require_relative "profiler_accounts"

# What the call profiler's tests share.
module ProfilerCase
  private

  # Every profile has its accounts checked.
  def profile(**, &)
    VMScope::Profiler.profile(**, &).tap { |result| assert_empty ProfilerAccounts.errors(result) }
  end

  def entry(profile, name)
    found = profile.entries.select { |entry| entry.name == name }
    assert_equal 1, found.size, "#{name} among #{profile.entries.map(&:name)}"
    found.first
  end

  def callers(profile, name) = entry(profile, name).callers.to_h { |from| [from.name, from.calls] }

  # Each call path to the method, as "outer > inner" without the owners, and its calls.
  def paths(thread, name)
    thread.nodes.select { |node| node.entry.name == name }.to_h do |node|
      names = Enumerator.produce(node, &:parent).take_while(&:parent).map { |step| step.entry.name[/[^#.]+\z/] }
      [names.reverse.join(" > "), node.calls]
    end
  end

  # Runs the source in a new Ruby, and returns what it prints.
  def run_ruby(source, *options, env: {})
    output, status = Open3.capture2e(env, RbConfig.ruby, "-w", *options, "-I", __dir__, "-rvmscope",
                                     "-rprofiler_accounts", "-e", source)
    assert_predicate status, :success?, output
    output
  end
end
