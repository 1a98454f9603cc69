# frozen_string_literal: true

require "fileutils"
require "open3"
require "rbconfig"
require "tmpdir"
require_relative "terminal"

module Debugger
  # What the tests of rdbg share.
  module Stepping
    PATCH_FOLDER = File.expand_path("../../patches/debug", __dir__)
    PATCHES = File.readlines("#{PATCH_FOLDER}/series", chomp: true).grep(/\A[^#\s]/).map { "#{PATCH_FOLDER}/#{_1}" }
    BUNDLED_GEM = Dir.glob("gems/debug-*", base: Gem.default_dir).map { File.join(Gem.default_dir, _1) }.min
    EXTENSION = Dir.glob("extensions/*/*/#{File.basename(BUNDLED_GEM)}", base: Gem.default_dir).first
    COMMANDS = [*["step"] * 8, *["next"] * 4, "step 2", "next 2", "finish", "until", "up"].freeze
    NO_FIBERS = File.read(File.join(__dir__, "no_fibers.txt"))

    private

    # The command that runs the rdbg in a gem's folder.
    def rdbg_of(gem)
      [RbConfig.ruby, "--disable-gems", "-I", File.join(Gem.default_dir, EXTENSION), "#{gem}/exe/rdbg"]
    end

    def rdbg = rdbg_of(BUNDLED_GEM)

    # Copies the installed gem into the folder, and takes the patches out again.
    def unpatched_gem(folder)
      FileUtils.cp_r(BUNDLED_GEM, gem = "#{folder}/unpatched")
      PATCHES.reverse_each do |patch|
        output, status = Open3.capture2e("patch", "--reverse", "--force", "-p1", "-d", gem, "-i", patch)
        assert_predicate status, :success?, output
      end
      gem
    end

    def debug(source, rdbg: self.rdbg, env: {}, &)
      Dir.mktmpdir do |folder|
        File.write(program = "#{folder}/program.rb", source)
        Terminal.open(rdbg, program, env, &)
      end
    end

    # The script is "COMMAND > STOP, COMMAND, ...", with each stop as Terminal#type gives it.
    # "at LINE" runs to that line and leaves no breakpoint behind.
    def assert_steps(source, script, **)
      debug(source, **) do |terminal|
        script.split(/,\s*/).each do |step|
          command, expected = step.strip.split(" > ")
          if (line = command[/\Aat (\d+)\z/, 1])
            run_to(terminal, line)
          else
            assert_equal expected.to_s, terminal.type(command).to_s, "#{step}\n#{terminal.transcript}"
          end
        end
        yield terminal if block_given?
      end
    end

    # The stops of a seeded series of commands, up to the program's end.
    def random_walk(source, seed, **)
      random = Random.new(seed)
      debug(source, **) do |terminal|
        stops = []
        stops << COMMANDS.sample(random:).then { [_1, terminal.type(_1)] } until stops.dig(-1, 1) == :exit
        stops
      end
    end

    def run_to(terminal, line)
      terminal.type("break #{line}")
      number = terminal.reply[/^#(\d+) +BP/, 1]
      assert_equal line, terminal.type("continue").to_s, terminal.transcript
      terminal.type("delete #{number}")
    end
  end
end
