# frozen_string_literal: true

require_relative "command_case"

# The default gem, and the file of `gem build`. test/clients/gem_client.rb compiles and installs that file.
class GemTest < CommandCase
  RUBY = RbConfig.ruby
  APP = <<~RUBY
    Bundler.require
    puts Bundler.locked_gems.specs.map(&:name)
    require "vmscope"
    VMScope::Timeline.span("work") { p VMScope.supported? }
  RUBY

  def test_a_gemfile_line_resolves_to_the_default_gem
    bundle(%(gem "vmscope"\n))

    assert_equal "[true, VMScope::Rack]\n",
                 run!("bundle", "exec", RUBY, "-e",
                      'Bundler.require; p [Gem.loaded_specs["vmscope"].default_gem?, VMScope::Rack]')
  end

  { with_the_line: [%(gem "vmscope"\n), "vmscope\ntrue\n"],
    without_it: ["", "true\n"] }.each do |name, (gemfile, output)|
    define_method(:"test_a_bundle_runs_and_is_recorded_#{name}") do
      bundle(gemfile)
      File.write(path("app.rb"), APP)
      bundle_exec = [command("bundle"), "exec"]

      assert_equal output, run!("bundle", "exec", RUBY, "app.rb")
      assert_equal output, run!("vmscope", "record", "-o", "around.dump", "--", *bundle_exec, RUBY, "app.rb")
      assert_equal output, run!("bundle", "exec", COMMAND, "record", "-o", "inside.dump", "--", RUBY, "app.rb")
      %w[around.dump inside.dump].each { |dump| assert_includes output_of("export", dump), '"work"' }
    end
  end

  # The integrations look for their frameworks then.
  def test_under_record_the_program_is_still_the_first_to_require_the_gem
    assert_equal "true\n", output_of("record", "-o", "a.dump", RUBY, "-e", 'p require("vmscope")')
  end

  def test_the_library_and_the_command_need_no_rubygems
    File.write(path("script.rb"), 'require "vmscope"; p VMScope.supported?')

    assert_equal "true\n",
                 output_of("record", "-o", "a.dump", RUBY, "script.rb", env: { "RUBYOPT" => "--disable-gems" })
  end

  # RubyGems' wrapper loads it, which takes 20 ms.
  def test_the_command_starts_without_rubygems_resolver
    File.write(path("probe.rb"), "at_exit { p $LOADED_FEATURES.grep(%r{rubygems/resolver}).size }")

    assert_equal "0\n", output_of("--version", env: { "RUBYOPT" => "-r./probe" }).lines.last
  end

  def test_the_default_gem_lists_only_the_files_that_programs_require
    files = run!("ruby", "-e", 'puts Gem.find_default_spec("vmscope").files').split

    assert_empty %w[vmscope.rb vmscope/cli.rb vmscope/rack.rb vmscope/record.rb] - files
    refute_includes files, "vmscope/cli/report.rb"
  end

  def test_the_file_has_all_of_the_library_and_may_replace_the_rubys_command
    run!("gem", "-C", ROOT, "build", "vmscope.gemspec", "--output", path("vmscope.gem"))
    *files, conflict = run!("ruby", "-rrubygems/installer", "-e", <<~RUBY).lines(chomp: true)
      installer = Gem::Installer.at("vmscope.gem", bin_dir: Gem.default_bindir)
      puts installer.spec.files
      p installer.check_executable_overwrite(installer.spec.executables.first)
    RUBY
    library = Dir.glob("ext/vmscope/{bin,lib,core,recorder,profiler,trace}/**/*", base: ROOT)

    assert_empty library.select { File.file?(File.join(ROOT, _1)) }.grep_v(/~\z/) - files
    assert_equal "nil", conflict
  end

  private

  def command(name) = File.join(File.dirname(RUBY), name)

  def bundle(gemfile)
    File.write(path("Gemfile"), gemfile)
    run!("bundle", "install", "--local")
  end

  def run!(name, *)
    output, errors, status = Open3.capture3(command(name), *, chdir: @folder)
    assert_predicate status, :success?, output + errors
    output
  end
end
