# frozen_string_literal: true

require "etc"
require "vmscope"
require_relative "helper"
require_relative "puma_server"

# The gem as users install it, from its file and from git, on the Ruby that VMSCOPE_STOCK names and on ours. Its source
# is a copy of the repository with a later version, which the default gem cannot stand in for.
# VMSCOPE_STOCK_GEMS is a folder with Puma for that Ruby, if it cannot use ours.
class GemClient < ClientTest
  ROOT = File.expand_path("../..", __dir__)
  OURS = RbConfig.ruby
  STOCK = File.realpath(ENV.fetch("VMSCOPE_STOCK"))
  VERSION = "#{VMScope::VERSION}.1".freeze
  PUMA = ["puma", "-C", File.join(__dir__, "rack/puma.rb"), "config.ru"].freeze
  DUMPS = Dir[File.join(ROOT, "test/library/samples/*.dump")].freeze
  READERS = [%w[report], %w[report --json --tree], %w[report --html], %w[export], %w[check]].freeze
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
    write("script.rb", 'warn "running #{VMScope::Profiler.method(:profile).source_location.first}"')
  end

  def test_the_file_on_stock
    install_file(STOCK)

    assert_passes_through
    assert_reads_dumps "vmscope"
    output, status = Open3.capture2e(@env, "vmscope", "record", "true", chdir: @folder)

    assert_equal 1, status.exitstatus
    assert_match(/\Avmscope: record needs a Ruby with the vmscope patches, and this is plain ruby [\d.]+\n\z/, output)
  end

  def test_git_on_stock
    install_from_git(STOCK)

    assert_passes_through
    assert_reads_dumps "bundle", "exec", "vmscope"
  end

  def test_the_file_on_ours
    install_file(OURS)

    assert_records "vmscope", "record", "-o", "app.dump", "--", "bundle", "exec", *PUMA
    assert_profiles "vmscope"
  end

  def test_git_on_ours
    install_from_git(OURS)

    assert_records "bundle", "exec", "vmscope", "record", "-o", "app.dump", "--", *PUMA
    assert_profiles "bundle", "exec", "vmscope"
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

  def use(ruby)
    gems = (ENV.fetch("VMSCOPE_STOCK_GEMS", nil) if ruby == STOCK) || ENV.fetch("GEM_HOME")
    @env = { "GEM_HOME" => path("gems"), "GEM_PATH" => "#{gems}:", "MAKEFLAGS" => "-j#{Etc.nprocessors}",
             "PATH" => [path("gems/bin"), File.dirname(ruby), "#{gems}/bin", ENV.fetch("PATH")].join(":") }
  end

  def install_file(ruby)
    use(ruby)
    output_of(@env, "gem", "build", "vmscope.gemspec", "--output", path("vmscope.gem"), chdir: path("repository"))
    FileUtils.remove_entry(path("repository"))
    run!("gem", "install", "--local", "--no-document", "--install-dir", path("gems"), "vmscope.gem")
    write("Gemfile", %(gem "puma"\ngem "rack"\ngem "vmscope"\n))
    run!("bundle", "install", "--local")
    assert_compiled_quietly
  end

  def install_from_git(ruby)
    use(ruby)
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

  def response_of(*command)
    Open3.popen2e(@env, *command, chdir: @folder) do |_, output, process|
      server = PumaServer.new(output, process, 0)
      response = server.get("/cart")
      server.stop
      assert_equal "200", response.code, server.log
      response
    ensure
      Process.kill(:KILL, process.pid) if process.alive?
      server&.reader&.join
    end
  end

  # The first line of Puma's command may name our Ruby.
  def assert_passes_through
    response = response_of("bundle", "exec", "ruby", "-S", *PUMA)

    assert_equal ["#{VERSION} false false", nil], [response.body, response["server-timing"]]
  end

  def assert_reads_dumps(*command)
    refute_empty DUMPS
    DUMPS.product(READERS) do |dump, reader|
      assert_equal output_of(File.join(File.dirname(OURS), "vmscope"), *reader, dump), run!(*command, *reader, dump)
    end
  end

  def assert_records(*command)
    response = response_of(*command)

    assert_equal "#{VERSION} true true true", response.body
    assert_match(/gvl/, response["server-timing"])
    assert_includes VMScope::Report.new(VMScope::Dump.load(path("app.dump"))).to_s, "GET /cart"
  end

  def assert_profiles(*command)
    output = run!(*command, "profile", "script.rb")

    assert_includes output, "running #{path("gems")}/"
    assert_includes output, "Kernel#warn"
  end
end
