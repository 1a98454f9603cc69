# frozen_string_literal: true

# Usage: quick_start.rb LINE GEMS
# Types the README's quick start with nothing in the environment but PATH and RBENV_ROOT. It begins with the
# README's command that starts with LINE, which selects the Ruby. GEMS is a folder with the .gem files of Puma.

require "fileutils"
require "tmpdir"
require_relative "puma_server"

# The commands above the README's picture, typed into a shell for a small application.
class QuickStart
  ROOT = File.expand_path("../..", __dir__)
  TEXT = File.read(File.join(ROOT, "README.md"), encoding: "UTF-8").partition(/^!\[/).first
  COMMANDS = TEXT.scan(/^    (\S.*)/).flatten
  IN_APPLICATION = COMMANDS.drop_while { !_1.start_with?("bundle ") }
  GEMS = %w[puma nio4r rack].freeze

  def self.command(start) = COMMANDS.find { _1.start_with?(start) } || raise("the README has no `#{start}`")

  # The selection is typed at the top of the repository.
  def initialize(selection, gems:, folder:, env:)
    @selection = selection
    @folder = folder
    @env = env.merge("HOME" => folder)
    make_application(gems)
  end

  # Returns what the commands printed. It raises if one fails, or if the request is not in the report.
  def type
    printed = IN_APPLICATION.map { |command| command.include?("puma") ? serve(command) : run(command) }.join
    [printed, File.binread(File.join(@folder, "app.html"))].each do |report|
      raise "the request is not in the report:\n#{printed}" unless report.include?("GET /cart")
    end
    printed
  end

  private

  def make_application(gems)
    Dir.chdir(@folder) do
      FileUtils.mkdir_p(%w[config vendor/cache])
      Dir.glob("{#{GEMS.join(",")}}-[0-9]*.gem", base: gems) { FileUtils.cp(File.join(gems, _1), "vendor/cache") }
      FileUtils.cp(File.join(ROOT, "test/clients/rack/puma.rb"), "config")
      File.write("Gemfile", %(gem "puma"\ngem "rack"\n))
      File.write("config.ru", [*TEXT.scan(/`((?:require|use) .+?)`/), "run ->(_) { [200, {}, []] }"].join("\n"))
    end
  end

  def shell(command) = [@env, "bash", "-ec", "#{@selection}\ncd \"$HOME\"\n#{command}"]

  def run(command)
    output, status = Open3.capture2e(*shell(command), chdir: ROOT, unsetenv_others: true)
    status.success? ? output : raise("`#{command}` failed:\n#{output}")
  end

  def serve(command)
    PumaServer.started_by(*shell(command), chdir: ROOT, unsetenv_others: true) do |server|
      server.get("/cart").value
      server
    end.log
  end
end

if $PROGRAM_NAME == __FILE__
  Dir.mktmpdir do |folder|
    env = ENV.slice("PATH", "RBENV_ROOT")
    puts QuickStart.new(QuickStart.command(ARGV.fetch(0)), gems: ARGV.fetch(1), folder:, env:).type
  end
end
