# frozen_string_literal: true

require "test_helper"
require "tmpdir"

# Runs the installed vmscope command in a folder of its own, which has a space in its name.
class CommandCase < Minitest::Test
  COMMAND = File.join(File.dirname(RbConfig.ruby), "vmscope")

  def setup = @folder = File.realpath(Dir.mktmpdir).then { |made| File.join(made, "a b").tap { Dir.mkdir(_1) } }
  def teardown = FileUtils.remove_entry(File.dirname(@folder))

  private

  def path(name) = File.join(@folder, name)
  def files = Dir.children(@folder).sort

  # Returns the output, the errors and the Process::Status.
  def vmscope(*, env: {}, **)
    output, errors, status = Open3.capture3(env, COMMAND, *, chdir: @folder, **)
    [output.force_encoding("UTF-8"), errors.force_encoding("UTF-8"), status]
  end

  def output_of(...)
    output, errors, status = vmscope(...)
    assert_equal ["", 0], [errors, status.exitstatus]
    output
  end

  def assert_fails(exit_status, message, *)
    output, errors, status = vmscope(*)
    assert_equal ["", exit_status], [output, status.exitstatus], errors
    assert_match(/\Avmscope: .*#{Regexp.escape(message)}.*\n(Try .*\n)?\z/, errors.scrub)
  end
end
