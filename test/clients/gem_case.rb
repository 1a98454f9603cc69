# frozen_string_literal: true

require "etc"
require "vmscope"
require_relative "helper"
require_relative "puma_server"

# Installs the gem as users do, from its file or from git, for a Rack app. Its source is a copy of the repository with a
# later version, which the default gem cannot stand in for.
class GemCase < ClientTest
  ROOT = File.expand_path("../..", __dir__)
  OURS = RbConfig.ruby
  VERSION = "#{VMScope::VERSION}.1".freeze
  PUMA = ["puma", "-C", File.join(__dir__, "rack/puma.rb"), "config.ru"].freeze
  APP = <<~RUBY
    Bundler.require
    use VMScope::Rack, server_timing: true
    run(lambda do |_|
      annotated = VMScope::Timeline.span("import", rows: 500) { VMScope::Timeline.annotate(done: true) }
      extensions = $LOADED_FEATURES.grep(%r{vmscope/native}).map { |path| path.start_with?(ENV.fetch("GEM_HOME")) }
      [200, {}, [[VMScope::VERSION, VMScope.supported?, annotated, *extensions].join(" ")]]
    end)
  RUBY

  def setup
    super
    make_repository
    write("config.ru", APP)
  end

  private

  def run!(*command) = output_of(@env, *command, chdir: @folder)

  def make_repository
    files = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", chdir: ROOT).split("\0")
    Dir.mkdir(repository = path("repository"))
    output_of("cp", "--parents", "-t", repository, *files.select { File.file?(File.join(ROOT, _1)) }, chdir: ROOT)
    library = File.join(repository, "ext/vmscope/lib/vmscope.rb")
    File.write(library, File.read(library).sub(VMScope::VERSION, VERSION))
    [%w[init], %w[add .], %w[-c user.name=Test -c user.email=test@example.invalid commit --no-gpg-sign -m Copy]]
      .each { |arguments| output_of("git", *arguments, chdir: repository) }
  end

  # +gems+ is the folder with Puma and the rest, for that Ruby.
  def use(ruby, gems)
    FileUtils.mkdir_p(path("gems/bin"))
    File.symlink(ruby, path("gems/bin/ruby")) # the wrappers of a relocatable Ruby look for it beside them
    @env = { "GEM_HOME" => path("gems"), "GEM_PATH" => "#{gems}:", "MAKEFLAGS" => "-j#{Etc.nprocessors}",
             "PATH" => [path("gems/bin"), File.dirname(ruby), "#{gems}/bin", ENV.fetch("PATH")].join(":") }
  end

  def install_file
    output_of(@env, "gem", "build", "vmscope.gemspec", "--output", path("vmscope.gem"), chdir: path("repository"))
    FileUtils.remove_entry(path("repository"))
    run!("gem", "install", "--local", "--no-document", "--install-dir", path("gems"), "vmscope.gem")
    write("Gemfile", %(gem "puma"\ngem "rack"\ngem "vmscope"\n))
    run!("bundle", "install", "--local")
    assert_compiled_quietly
  end

  def install_from_git
    write("Gemfile", %(gem "puma"\ngem "rack"\ngem "vmscope", git: "file://#{path("repository")}"\n))
    run!("bundle", "install")
    FileUtils.remove_entry(path("repository"))
    assert_compiled_quietly
  end

  def assert_compiled_quietly
    logs = Dir[path("gems/**/gem_make.out")]

    refute_empty logs
    logs.each { |log| refute_match(/warning/, File.read(log)) }
  end

  def response_of(*command, page: "/cart", chdir: @folder)
    server, response = PumaServer.started_by(@env, *command, chdir:) { [_1, _1.get(page)] }
    assert_equal "200", response.code, server.log
    response
  end
end
