# frozen_string_literal: true

require_relative "report_case"

# Which frame of a stack is named, and what it is said to be inside. Stacks are innermost first.
class BlameTest < ReportCase
  def test_the_applications_innermost_line_with_the_gems_outermost_method
    stack = [c("PG::Connection#exec"), gem_frame("activerecord", "Adapter#select"),
             gem_frame("activerecord", "Relation#to_a"), c("Kernel#public_send"), app(7), app(2)]

    assert_equal({ path: "/srv/app/shop.rb", line: 7, label: "Shop#m7", short_path: "app/shop.rb", gem: nil,
                   inside: { label: "Relation#to_a", gem: "activerecord" },
                   innermost: { path: stack[1][0], line: 1, label: "PG::Connection#exec" } },
                 report_on(*stack).to_h[:findings][0][:location])
    assert_named "app/shop.rb:7 in Shop#m7, inside activerecord's Relation#to_a", *stack
  end

  def test_a_c_method_and_one_that_is_built_in
    assert_named "app/shop.rb:7 in Shop#m7, inside Array#sort", c("Comparable#<"), c("Array#sort"), app(7)
    assert_named "app/shop.rb:7 in Shop#m7, inside Array#sample", ["<internal:array>", 9, "Array#sample"], app(7)
  end

  def test_stacks_under_one_line_add_up_and_no_callee_is_told_unless_it_has_most
    report = story do |s|
      s.span("a") do
        8.times { s.run(10, gem_frame("rdoc", "Parser#rule#{_1}"), app(7, _1.odd? ? "render" : "block in render")) }
        s.run(20, app(9))
      end
    end

    assert_equal [[7, 80, 16], [9, 20, 4]], lines_of(span_named(report, "a")[:hottest_lines])
    assert_nil report.to_h[:findings][0][:location].fetch(:inside)
  end

  def test_a_template_is_the_applications_and_needs_no_label
    assert_named "app/views/cart.html.erb:3",
                 app(3, "block in _app_views_cart_html_erb___2919_1640", "app/views/cart.html.erb"), app(7)
  end

  def test_evaluated_code_and_vmscopes_own_are_passed_over
    assert_named "app/shop.rb:7 in Shop#m7", ["(eval at /srv/app/shop.rb:7)", 1, "f"], c("Kernel#eval"), app(7)
    assert_named "app/shop.rb:7 in Shop#m7", ["/opt/ruby/3.4.0/vmscope/timeline.rb", 4, "VMScope::Timeline.dump"],
                 app(7)
  end

  def test_what_vmscope_wraps_around_a_gems_method_is_not_named_in_the_gems_place
    outer = [gem_frame("ar", "Adapter#execute", 2), gem_frame("ar", "Base.find", 3)]

    %w[cache http_calls queries views].each do |name|
      wrapper = ["/opt/ruby/3.4.0/vmscope/integrations/#{name}.rb", 20, "VMScope::Integrations::Wrapper#log"]

      assert_named "ar-1.2.3/lib/ar.rb:3 in Base.find", wrapper, *outer
      assert_named "ar-1.2.3/lib/ar.rb:3 in Base.find", gem_frame("ar", "Adapter#log"), wrapper, *outer
    end
    own_work = report_on(["/opt/ruby/3.4.0/vmscope/timeline.rb", 4, "VMScope::Timeline.dump"], *outer)

    assert_equal "vmscope", own_work.to_h[:hottest_lines][0][:location][:gem]
  end

  def test_with_no_frame_of_the_applications_the_gem_at_work_is_named
    assert_named "view-1.2.3/lib/view.rb:5 in View#render",
                 c("String#gsub"), gem_frame("view", "View#escape"), c("Array#each"),
                 gem_frame("view", "View#render", 5), gem_frame("view", "block in View.each_part"), *server
  end

  def test_a_lock_or_a_delegator_is_not_the_gem_at_work
    assert_named "logger-1.2.3/lib/logger.rb:1 in Logger#info, inside monitor's MonitorMixin#mon_enter",
                 gem_frame("monitor", "MonitorMixin#mon_enter"), gem_frame("logger", "Logger#info"), *server
  end

  def test_a_middleware_that_passes_the_request_on_is_not_named
    work = [gem_frame("pack", "Pack#route", 3), gem_frame("pack", "Pack::Routes#call", 5)]
    plain = [app(8, "Tenant#call"), app(20, "Audit#call")]
    in_block = [app(9, "block in Timer#call"), app(14, "Timer#timed"), app(8, "Timer#call")]

    [plain, in_block, plain + in_block, in_block + plain].each do |middleware|
      assert_named "pack-1.2.3/lib/pack.rb:5 in Pack::Routes#call", *work, *middleware, *server
    end
  end

  def test_a_middlewares_own_work_and_a_service_objects_call_are_named
    assert_named "app/shop.rb:6 in Tenant#call, inside ar's Base.find", gem_frame("ar", "Base.find"),
                 app(6, "Tenant#call"), *server
    assert_named "app/shop.rb:4 in Check#call, inside dry's Contract#call", gem_frame("dry", "Contract#call"),
                 app(4, "Check#call"), app(9, "Order#call"), app(2, "Carts#create"), *server
  end

  def test_a_clients_middleware_leaves_the_time_to_the_line_that_used_the_client
    assert_named "app/shop.rb:2 in Shop#m2, inside faraday's Connection#get",
                 gem_frame("faraday", "Adapter#call"), app(8, "Auth#call"), gem_frame("faraday", "Middleware#call"),
                 gem_frame("faraday", "Connection#get"), app(2)
  end

  def test_a_method_that_yields_to_the_librarys_block_is_not_named
    lent = gem_frame("support", "block in Callbacks#run")
    around = [app(5, "block in Shop#in_zone"), gem_frame("support", "Time.use_zone"), app(5, "Shop#in_zone"),
              c("Kernel#send"), lent, gem_frame("support", "Callbacks#run")]

    assert_named "view-1.2.3/lib/view.rb:1 in View#render", gem_frame("view", "View#render"), lent, *around, *server
    assert_named "app/shop.rb:2 in Shop#m2, inside ar's Base#save", gem_frame("ar", "Base#insert"), lent, *around,
                 gem_frame("ar", "Base#save"), app(2)
    assert_named "app/shop.rb:5 in block in Shop#in_zone, inside support's Callbacks#run", lent, around.last, *around
  end

  def test_what_starts_a_server_is_not_named
    work = [gem_frame("server", "Server::Parser#parse"), gem_frame("server", "Server::CLI#run", 4)]

    [[c("Kernel#require"), app(4, "<main>", "bin/rails")], [app(3, "<main>", "serve.rb")],
     [c("Kernel#load"), ["/usr/local/bin/puma", 25, "<main>"]]].each do |launcher|
      assert_named "server-1.2.3/lib/server.rb:4 in Server::CLI#run", *work, *launcher
    end
    assert_named "bin/import:3 in <main>, inside csv's CSV.parse", gem_frame("csv", "CSV.parse"),
                 app(3, "<main>", "bin/import")
  end

  def test_nothing_outside_the_rack_middleware_answers_for_a_request
    assert_named "pack-1.2.3/lib/pack.rb:1 in Pack#call", gem_frame("pack", "Pack#call"),
                 ["/opt/ruby/3.4.0/vmscope/rack.rb", 26, "VMScope::Rack#call"], app(30, "TinyServer#serve")
  end

  def test_code_with_no_file_is_listed_but_not_named
    report = story do |s|
      s.span("a") { [s.run(300, c("Array#cycle"), c("Enumerator#each")), s.run(200, c("Enumerator#next"), app(7))] }
    end

    assert_equal [["a", "cpu", 7]], verdicts(report)
    assert_equal(["Enumerator#each", "Shop#m7"], report.to_h[:hottest_lines].map { _1[:location][:label] })
  end

  private

  def server = [gem_frame("rack", "Rack::Head#call"), gem_frame("puma", "block in Puma::Request#handle_request")]
  def report_on(*frames) = story { |s| s.span("a") { s.run(100, *frames) } }

  def assert_named(place, *)
    assert_equal place, report_on(*).findings[0][/It was running at (.*) \(100%, 20 samples\)\.\z/, 1]
  end
end
