# frozen_string_literal: true

require "test_helper"
require "tmpdir"

# The recorder's state is the process's, so each test is a program of its own.
class RecorderTestCase < Minitest::Test
  private

  # Runs it in an empty folder, with 1:1 and with M:N threads. See program.rb for what it can call.
  def assert_program(source, *options, stderr: /\A\z/)
    %w[0 1].each do |mn|
      output, errors, status = Dir.mktmpdir do |folder|
        File.write("#{folder}/program.rb", source)
        Open3.capture3({ "RUBY_MN_THREADS" => mn }, "timeout", "--signal=KILL", "120", RbConfig.ruby, "-w", *options,
                       "-I", __dir__, "-r", "#{__dir__}/program", "program.rb", chdir: folder)
      end
      assert_predicate status, :success?, "RUBY_MN_THREADS=#{mn}\n#{output}#{errors}"
      assert_match stderr, errors
    end
  end
end
