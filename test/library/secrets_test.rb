# frozen_string_literal: true

require "vmscope"
require "zlib"
require_relative "command_case"
require_relative "dump_builder"

# No argument of a program's is in a dump, or in anything that is made from one.
class SecretsTest < CommandCase
  SECRET = "hunter2"
  ARGUMENTS = ["--token", SECRET, "--password=#{SECRET}", "-p#{SECRET}", "KEY=#{SECRET}", SECRET,
               "postgres://me:#{SECRET}@localhost/shop"].freeze
  TITLE = "$0 = ARGV.join(' '); Process.setproctitle($0)"

  def test_record_and_its_forks
    output_of("record", "-o", "a.dump", RbConfig.ruby, "-e", "#{TITLE}; Process.wait(fork {}) # #{SECRET}", "--",
              *ARGUMENTS)

    assert_equal %w[-e -e], (files.map { VMScope::Dump.load(path(_1)).command })
    files.each { refute_includes File.binread(path(_1)), SECRET }
  end

  def test_the_library_after_the_title_has_changed
    File.write(path("app.rb"), "#{TITLE}; VMScope::Timeline.start; VMScope::Timeline.dump('a.dump')")

    assert system(RbConfig.ruby, "-rvmscope", "app.rb", *ARGUMENTS, chdir: @folder)
    refute_includes File.binread(path("a.dump")), SECRET
  end

  def test_a_dump_that_has_arguments_does_not_pass_them_on
    DumpBuilder.write(path("a.dump"), version: 1, arguments: ARGUMENTS) { _1.thread(1, state: :running) }

    assert_equal ["app.rb", *ARGUMENTS].join(" "), VMScope::Dump.load(path("a.dump")).command
    [%w[report], %w[report --json], %w[report --html], %w[export]].each do |command|
      text = unpacked(output_of(*command, "a.dump"))

      assert_includes text, "app.rb"
      refute text.include?(SECRET), command.join(" ")
    end
  end

  def test_profiles
    File.write(path("app.rb"), TITLE)
    %w[text html callgrind speedscope].each do |format|
      text = unpacked(output_of("profile", "--lines", "--format", format, "app.rb", *ARGUMENTS))

      assert_includes text, "setproctitle"
      refute text.include?(SECRET), format
    end
  end

  private

  # A page's data is compressed.
  def unpacked(text) = text.b.sub(%r{id="data"[^>]*>\K[\w+/=]+}) { Zlib::Inflate.inflate(_1.unpack1("m0")) }
end
