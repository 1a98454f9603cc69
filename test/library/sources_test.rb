# frozen_string_literal: true

require "test_helper"
require "vmscope/analysis"

# Whose code a path is, and how it is shortened.
class SourcesTest < Minitest::Test
  SETTINGS = { root: "/srv/shop", cwd: "/srv/shop/bin", libraries: ["/opt/lib", "/bundle", "/srv/shop/.gems"] }.freeze

  def test_by_the_dumps_settings
    assert_sources SETTINGS,
                   "/srv/shop/app/views/cart.html.erb" => [:application, "app/views/cart.html.erb", nil],
                   "../lib/cart.rb" => [:application, "lib/cart.rb", nil],
                   "-e" => [:application, "-e", nil],
                   "/srv/shopping/cart.rb" => [:application, "/srv/shopping/cart.rb", nil],
                   "/opt/lib/net/http.rb" => [:library, "net/http.rb", "net-http"],
                   "/opt/lib/set.rb" => [:library, "set.rb", "set"],
                   "/opt/library/a.rb" => [:application, "/opt/library/a.rb", nil],
                   "/bundle/gems/pg-1.5.9-x86_64-linux/lib/pg.rb" => [:library, "pg-1.5.9-x86_64-linux/lib/pg.rb",
                                                                      "pg"],
                   "/srv/shop/.gems/gems/http-2-1.0.2/lib/a.rb" => [:library, "http-2-1.0.2/lib/a.rb", "http-2"],
                   "/opt/lib/vmscope/rack.rb" => [:vmscope, "vmscope/rack.rb", "vmscope"],
                   "<internal:array>" => [:ruby, "<internal:array>", nil],
                   "(eval at /srv/shop/a.rb:3)" => [:eval, "(eval at /srv/shop/a.rb:3)", nil]
  end

  def test_by_pattern_with_or_without_settings
    [{}, SETTINGS].each do |settings|
      assert_sources settings,
                     "/srv/shop/vendor/bundle/ruby/3.4.0/gems/rack-3.1.8/lib/rack.rb" =>
                       [:library, "rack-3.1.8/lib/rack.rb", "rack"],
                     "/opt/rubies/3.4.5/lib/ruby/3.4.0/json/common.rb" => [:library, "json/common.rb", "json"],
                     "/usr/lib/ruby/vendor_ruby/rack.rb" => [:library, "rack.rb", "rack"],
                     "/home/a/.gem/bundler/gems/rails-0123abc/activerecord/lib/a.rb" =>
                       [:library, "rails-0123abc/activerecord/lib/a.rb", "activerecord"]
    end
  end

  def test_an_applications_folder_may_be_called_gems_or_ruby
    ["/srv/app/gems/billing/lib/billing.rb", "/srv/app/lib/ruby/parser.rb"].each do |path|
      assert_sources({}, path => [:application, path, nil])
    end
  end

  def test_an_application_may_lie_within_a_library_folder
    assert_sources({ root: "/bundle/gems/shop-1.0", libraries: ["/bundle"] },
                   "/bundle/gems/shop-1.0/app/a.rb" => [:application, "app/a.rb", nil],
                   "/bundle/gems/rack-3.1/lib/a.rb" => [:library, "rack-3.1/lib/a.rb", "rack"])
  end

  def test_paths_that_no_file_could_have
    assert_sources SETTINGS, "a\0b" => [:application, "a\0b", nil], "~a.rb" => [:application, "bin/~a.rb", nil]
  end

  private

  def assert_sources(settings, expected)
    sources = VMScope::Analysis::Sources.new(**settings)
    assert_equal(expected, expected.to_h { |path, _| [path, sources[path].to_h.values] })
  end
end
