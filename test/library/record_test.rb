# frozen_string_literal: true

require "vmscope"
require_relative "command_case"

class RecordTest < CommandCase
  RUBY = RbConfig.ruby
  SPAN = 'VMScope::Timeline.span("work") { sleep 0.001 }'

  def test_a_program_runs_unchanged
    File.write(path("my app.rb"), "p [$0, ARGV, $stdin.read, DATA.read]\n__END__\ndata")

    assert_equal %(["my app.rb", ["-o", "", "$x y"], "in", "data"]\n),
                 output_of("record", "-o", "a.dump", RUBY, "my app.rb", "-o", "", "$x y", stdin_data: "in")
    assert_equal "my app.rb", dump("a.dump").command
  end

  def test_the_default_file_is_announced
    _, errors, = vmscope("record", "--", RUBY, "-e", "Dir.chdir('/'); #{SPAN}")

    assert_equal ["vmscope: wrote #{path("vmscope.dump")}\n", ["work"]], [errors, spans("vmscope.dump")]
  end

  def test_the_exit_status_is_passed_on_and_there_is_a_dump
    { "exit 7" => 7, "raise 'no'" => 1, "abort" => 1 }.each do |code, expected|
      _, _, status = vmscope("record", "-o", "a.dump", RUBY, "-e", "#{SPAN}; #{code}")

      assert_equal [expected, ["work"]], [status.exitstatus, spans("a.dump")]
      File.delete(path("a.dump"))
    end
  end

  def test_signals_reach_the_program_and_it_ends_by_them
    %w[TERM INT HUP].each do |signal|
      running("-o", "#{signal}.dump") do |_, process|
        Process.kill(signal, process.pid)

        assert_equal [Signal.list[signal], ["work"]], [process.value.termsig, spans("#{signal}.dump")]
      end
    end
  end

  def test_the_chosen_signal_dumps_and_the_program_goes_on
    running("-o", "a.%p.dump", "--signal", "USR2") do |errors, process|
      Process.kill("USR2", process.pid)

      assert_equal "vmscope: wrote #{path("a.#{process.pid}.dump")}\n", errors.gets
      assert_equal [["work"], true], [spans("a.#{process.pid}.dump"), process.alive?]
    end
  end

  def test_at_exit_blocks_are_recorded_however_early_they_were_registered
    File.write(path("early.rb"), "at_exit { #{SPAN} }")
    output_of("record", "-o", "a.dump", RUBY, "-r./early", "-e", "GC.start")

    assert_equal ["work"], spans("a.dump")
  end

  def test_forks_and_other_rubies_write_files_of_their_own
    forked, spawned = output_of("record", "-o", "a.dump", RUBY, "-e", <<~RUBY).split
      VMScope::Timeline.span("parent") {}
      puts Process.wait(fork { VMScope::Timeline.span("forked") {} })
      puts Process.wait(spawn(RbConfig.ruby, "-e", "VMScope::Timeline.span('spawned') {}"))
    RUBY

    assert_equal({ "a.dump" => ["parent"], "a.#{forked}.dump" => ["forked"], "a.#{spawned}.dump" => ["spawned"] },
                 files.to_h { [_1, spans(_1)] })
  end

  def test_a_ruby_below_a_shell_says_where_it_wrote
    _, errors, = vmscope("record", "-o", "a.dump", "sh", "-c", '"$0" -e "$1"; true', RUBY, SPAN)

    assert_equal ["vmscope: wrote #{path(files.first)}\n", ["work"]], [errors, spans(files.first)]
  end

  def test_bundle_exec_and_the_users_rubyopt
    File.write(path("Gemfile"), "")
    File.write(path("app.rb"), "#{SPAN}; p [defined?(Bundler), defined?(Shellwords)]")
    bundle = File.join(File.dirname(RUBY), "bundle")

    assert_equal %(["constant", "constant"]\n),
                 output_of("record", "-o", "a.dump", bundle, "exec", RUBY, "app.rb",
                           env: { "RUBYOPT" => "-rshellwords" })
    assert_equal [["a.dump"], ["work"]], [files.grep(/dump/), spans("a.dump")]
  end

  def test_the_library_may_be_in_a_folder_with_a_space
    FileUtils.cp_r(File.join(ROOT, "ext/vmscope/lib"), path("my lib"))
    library = [path("my lib"), *ENV.fetch("RUBYLIB", nil)].join(":")
    output = output_of("record", "-o", "a.dump", RUBY, "-e", "#{SPAN}; puts $LOADED_FEATURES.grep(/preload/)",
                       env: { "RUBYLIB" => library })

    assert_equal ["#{path("my lib")}/vmscope/record/preload/vmscope_record.rb\n", ["work"]], [output, spans("a.dump")]
  end

  # Bundler refuses a Gemfile that wants another version of a gem that is loaded already.
  def test_it_activates_no_other_gem
    list = [RUBY, "-e", "p Gem.loaded_specs.keys.sort - %w[vmscope]"]

    assert_equal IO.popen(list, &:read), output_of("record", "-o", "a.dump", *list)
  end

  def test_max_bytes
    output_of("record", "-o", "a.dump", "--max-bytes", "64K",
              RUBY, "-e", "20_000.times { VMScope::Timeline.span('x') {} }")

    assert_operator dump("a.dump").dropped_events, :>, 30_000
  end

  def test_sample_interval
    intervals = [[], %w[--sample-interval 0.001]].map do |options|
      output_of("record", "-o", "a.dump", *options, RUBY, "-e", SPAN)
      dump("a.dump").settings.sample_interval_ns
    end

    assert_equal [5_000_000, 1_000_000], intervals
    assert_fails 2, "invalid argument: --sample-interval 5ms", "record", "--sample-interval", "5ms", RUBY
    assert_fails 2, "sample_interval must be from", "record", "--sample-interval", "0", RUBY
  end

  def test_a_dump_that_cannot_be_written_does_not_change_the_exit_status
    Dir.mkdir(path("gone"))
    _, errors, status = vmscope("record", "-o", "gone/a.dump", RUBY, "-e", "Dir.rmdir('gone'); exit 3")

    assert_match(/\Avmscope: no dump was written: No such file/, errors)
    assert_equal 3, status.exitstatus
  end

  def test_mistakes_are_refused_before_the_command_runs
    File.write(path("app.rb"), "File.write('ran', '')")

    assert_fails 2, "no COMMAND given", "record", "--"
    assert_fails 2, "the output app.rb is the input", "record", "-o", "app.rb", RUBY, "app.rb"
    assert_fails 2, "the output - is not a file", "record", "-o", "-", RUBY, "app.rb"
    assert_fails 2, "invalid argument: --max-bytes lots", "record", "--max-bytes", "lots", RUBY, "app.rb"
    assert_fails 2, "max_bytes must be from", "record", "--max-bytes", "1", RUBY, "app.rb"
    assert_fails 2, "NOPE", "record", "--signal", "NOPE", RUBY, "app.rb"
    assert_fails 2, "KILL", "record", "--signal", "KILL", RUBY, "app.rb"
    assert_fails 1, "cannot write no/a.dump: No such file", "record", "-o", "no/a.dump", RUBY, "app.rb"
    assert_fails 127, "cannot run ./missing: No such file", "record", "./missing"
    assert_fails 126, "cannot run ./app.rb: Permission denied", "record", "./app.rb"
    assert_equal ["app.rb"], files
  end

  private

  def dump(name) = VMScope::Dump.load(path(name)).tap { assert_empty VMScope::Check.new(_1).errors }
  def spans(name) = VMScope::Report.new(dump(name)).to_h[:span_names].map { _1[:name] }

  # Yields the errors and the process of a recorded program, which lasts until its input is closed.
  def running(*)
    program = [RUBY, "-e", "#{SPAN}; puts 'ready'; $stdout.flush; $stdin.read"]
    Open3.popen3(COMMAND, "record", *, *program, chdir: @folder) do |input, output, errors, process|
      assert_equal "ready\n", output.gets
      yield errors, process
      input.close
      errors.read
    end
  end
end
