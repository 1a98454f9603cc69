# frozen_string_literal: true

require_relative "command_case"

# The library on a Ruby that says it is stock. test/clients/gem_client.rb has real ones.
class StockTest < CommandCase
  RUBY = RbConfig.ruby
  DISGUISE = 'RUBY_DESCRIPTION = Object.send(:remove_const, :RUBY_DESCRIPTION).sub(/\+vmscope\.\h+/, "")'
  CAUSE = "needs a Ruby with the vmscope patches, and this is plain ruby #{RUBY_VERSION}".freeze
  DUMP = File.join(__dir__, "samples/version-2.dump")

  def test_only_our_ruby_is_supported_and_loads_the_recorder
    source = 'require "vmscope"; require "vmscope/profiler"
              p [VMScope.supported?, $LOADED_FEATURES.grep(/native/).size]'

    assert_equal ["[true, 1]\n", "[false, 0]\n"], [ruby(source, env: {}), ruby(source)]
  end

  def test_the_recorders_do_nothing_and_spans_yield
    assert_equal "#{[[false] * 7, [:value, false]].inspect}\n", ruby(<<~RUBY)
      require "vmscope"
      time, timeline = VMScope::ThreadTime, VMScope::Timeline
      p [[time.enable, time.enabled?, time.disable, timeline.start, timeline.running?, timeline.stop,
          timeline.annotate(name: "other")],
         timeline.span("import", rows: 500) { [timeline.operation(:sql, "a") { :value }, timeline.annotate(rows: nil)] }]
    RUBY
  end

  def test_what_would_give_a_figure_names_the_cause
    assert_equal ["thread time", "thread time", "a dump", "the call profiler"].map { "#{_1} #{CAUSE}\n" }.join,
                 ruby(<<~RUBY)
                   require "vmscope"
                   VMScope::ThreadTime.enable
                   VMScope::Timeline.start
                   [-> { VMScope::ThreadTime.of(Thread.main) }, -> { VMScope::ThreadTime.measure { puts :ran } },
                    -> { VMScope::Timeline.dump("a.dump") }, -> { VMScope::Profiler.profile { puts :ran } }].each do |call|
                     call.call
                   rescue VMScope::UnsupportedError => e
                     puts e.message
                   end
                 RUBY
    assert_empty files.grep(/dump/)
  end

  def test_the_dump_signal_does_not_end_the_program
    assert_equal "vmscope: no dump was written: a dump #{CAUSE}\nalive\n", ruby(<<~RUBY)
      require "vmscope"
      VMScope::Timeline.start(signal: "USR1")
      Process.kill(:USR1, Process.pid)
      puts :alive
    RUBY
  end

  def test_it_refuses_the_calls_that_ours_refuses
    source = <<~RUBY
      require "vmscope"
      t = VMScope::Timeline
      [-> { t.span(1) {} }, -> { t.span(nil) {} }, -> { t.span("a") }, -> { t.span("a", name: "b") {} },
       -> { t.span("a", rows: []) {} }, -> { t.span("a", "rows" => 1) {} }, -> { t.annotate(name: 1) },
       -> { t.annotate(at: Time.now) }, -> { t.annotate("a") }, -> { t.start(max_bytes: 1) },
       -> { t.operation("sql", "a") {} }, -> { t.operation(:sql, nil) {} }, -> { t.operation(:"a b", "a") {} },
       -> { t.span(:a, name: nil, a: "", b: :b, c: 1 << 70, d: 0.5, e: true, f: false, g: nil) {} }].each do |call|
        call.call
        puts :accepted
      rescue StandardError => e
        puts e.class
      end
    RUBY
    ours = ruby(source, env: {})

    assert_equal [ours, 1], [ruby(source), ours.scan("accepted").size]
  end

  def test_it_has_each_public_constant_and_method_of_ours
    source = <<~RUBY
      require "vmscope"
      request = VMScope.const_get(:Request)
      puts VMScope.constants.sort, VMScope::Timeline.singleton_methods.sort, request.instance_methods(false).sort,
           VMScope::ThreadTime.singleton_methods(false).sort - Data.define.singleton_methods(false)
    RUBY

    assert_equal ruby(source, env: {}), ruby(source)
  end

  def test_the_middleware_passes_through_and_checks_its_options
    assert_equal "[true, []]\n[\"a\"]\nserver_timing must be true or false, not 1\n", ruby(<<~RUBY)
      require "vmscope"
      options = { server_timing: true, dump_over: 0, on_finish: ->(*) { puts :called } }
      env = { "REQUEST_METHOD" => "GET", "PATH_INFO" => "/" }
      response = [200, {}.freeze, ["a"]].freeze
      p [VMScope::Rack.new(->(_) { response }, options).call(env).equal?(response), env.keys.grep(/vmscope/)]
      body = VMScope::Rack.new(->(_) { [200, {}, ["a"].each] }, options).call(env).last
      p body.enum_for(:each).to_a
      body.close
      VMScope::Rack.new(nil, server_timing: 1) rescue puts $!.message
    RUBY
  end

  def test_the_command_reads_dumps
    [%w[report], %w[report --html], %w[export], %w[check]].each do |command|
      assert_equal output_of(*command, DUMP), output_of(*command, DUMP, env: stock)
    end
  end

  def test_the_command_neither_records_nor_profiles
    File.write(path("script.rb"), "puts :ran")
    { "record" => [RUBY, "script.rb"], "profile" => ["script.rb"] }.each do |command, operands|
      output, errors, status = vmscope(command, *operands, env: stock)

      assert_equal ["", "vmscope: #{command} #{CAUSE}\n", 1], [output, errors, status.exitstatus]
    end
  end

  def test_below_record_it_says_that_it_is_not_recorded_and_loads_nothing
    stock
    output, errors, = vmscope("record", "-o", "a.dump", RUBY, "-r./stock", "-e", "p defined?(VMScope)")

    assert_equal ["nil\n", "vmscope: -e is not recorded, as its Ruby has no vmscope\n"], [output, errors.lines.first]
  end

  private

  def stock
    File.write(path("stock.rb"), DISGUISE)
    { "RUBYOPT" => "-r./stock" }
  end

  def ruby(source, env: stock)
    output, status = Open3.capture2e(env, RUBY, "-w", "-e", source, chdir: @folder)
    assert_predicate status, :success?, output
    output
  end
end
