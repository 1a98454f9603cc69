# frozen_string_literal: true

require "test_helper"
require "tmpdir"

# The two kinds of .ruby-version in docs/installing.md, with the real rbenv and Bundler.
class RubyVersionTest < Minitest::Test
  VERSION = "#{RUBY_VERSION}-vmscope".freeze
  DOCS = File.read(File.join(ROOT, "docs/installing.md"), encoding: "UTF-8").gsub("3.4.5", RUBY_VERSION)

  def setup
    @folder = Dir.mktmpdir
    FileUtils.mkdir_p("#{@folder}/rbenv/versions")
    File.symlink(RbConfig::CONFIG["prefix"], "#{@folder}/rbenv/versions/#{VERSION}")
    File.write("#{@folder}/Gemfile", %(ruby file: ".ruby-version"\ngem "vmscope"\n))
  end

  def teardown = FileUtils.remove_entry(@folder)

  %w[bookworm trixie].each do |suite|
    define_method(:"test_two_lines_with_the_rbenv_of_#{suite}") do
      output, status = shell(suite, "rbenv local #{VERSION} && rbenv exec bundle install --local")

      refute_predicate status, :success?
      assert_includes output, "but your Gemfile specified"
      assert_selects_ours suite, DOCS[/^    (printf .* >\.ruby-version)$/, 1]
    end

    define_method(:"test_a_link_with_the_rbenv_of_#{suite}") do
      assert_selects_ours suite, DOCS[/^    ln -s .*rbenv root.*\n.*\n/]
    end
  end

  private

  def assert_selects_ours(suite, commands)
    output, status = shell(suite, <<~SH)
      #{commands or flunk "docs/installing.md lacks the commands"}
      rbenv exec bundle install --local --quiet
      rbenv exec bundle exec ruby -e 'Bundler.require; p VMScope.supported?'
    SH

    assert_equal [true, "true\n"], [status.success?, output.lines.last], output
  end

  def shell(suite, script)
    commands = File.join(ROOT, "build/downloads/debian", suite, "usr/bin")
    unless File.executable?("#{commands}/rbenv")
      reason = "needs Debian's rbenv, which `patches/tool/packages test` gets where apt knows Debian"
      ENV["CI"] ? flunk(reason) : skip(reason)
    end
    env = ENV.keys.grep(/\ARBENV_/).to_h { [_1, nil] }
             .merge("RBENV_ROOT" => "#{@folder}/rbenv", "PATH" => "#{commands}:/usr/bin:/bin")
    Open3.capture2e(env, "bash", "-ec", script, chdir: @folder)
  end
end
