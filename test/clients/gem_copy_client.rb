# frozen_string_literal: true

require_relative "gem_case"

# Another copy of the gem on our Ruby, where it takes the place of the default gem.
class GemCopyClient < GemCase
  def setup
    super
    use(OURS, ENV.fetch("GEM_HOME"))
    write("script.rb", 'warn "running #{VMScope::Profiler.method(:profile).source_location.first}"')
  end

  def test_the_file
    install_file

    assert_records "vmscope", "record", "-o", "app.dump", "--", "bundle", "exec", *PUMA
    assert_profiles "vmscope"
  end

  def test_git
    install_from_git

    assert_records "bundle", "exec", "vmscope", "record", "-o", "app.dump", "--", *PUMA
    assert_profiles "bundle", "exec", "vmscope"

    # As a worker does under Puma's prune_bundler.
    write("leave.rb", 'Bundler.with_original_env { exec "ruby", "again.rb" }')
    write("again.rb", 'require "bundler/setup"; require "vmscope"; puts VMScope::VERSION, VMScope::Timeline.running?')

    assert_equal "#{VERSION}\ntrue\n", run!("bundle", "exec", "vmscope", "record", "-o", "a.dump", "ruby", "leave.rb")
  end

  private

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
