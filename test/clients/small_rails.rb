# frozen_string_literal: true

require "rails"
require "action_controller/railtie"
require "active_job/railtie"
require "rack/mock"

# For tests that each boot a small Rails app. A process can boot only one, so each test runs in a fork.
module SmallRails
  ROUTES = proc do
    root to: "pages#show"
    resources :products, controller: "pages", only: %i[show update]
    %w[fail dump rename batch].each { |action| get "/#{action}/:id", to: "pages##{action}" }
    get "/old/:id", to: redirect("/")
    get "/refused/:id", to: ->(_) { [404, { "x-cascade" => "pass" }, []] }
    get "/500", to: "pages#error"
    get "/404", to: "pages#error"
    mount Blog::Engine => "/shops/:shop/blog"
    mount ->(_) { [200, {}, ["ok"]] } => "/rack"
    get "/shops/:shop/blog/archive", to: "pages#show"
  end

  def run
    IO.pipe(binmode: true) do |reader, writer|
      pid = fork do
        writer.write(Marshal.dump(super))
        exit!(true)
      end
      writer.close
      Marshal.load(reader.read).tap { Process.wait(pid) } # rubocop:disable Security/MarshalLoad
    end
  end

  private

  # Yields the configuration, as config/application.rb has it.
  def boot(env: "production")
    Rails.env = env
    require "vmscope"
    load File.join(__dir__, "small_rails/app.rb")
    config = Small::Application.config
    config.root = @folder
    yield config if block_given?
    @app = Rails.application.initialize!
    Rails.application.routes.draw(&ROUTES)
    Blog::Engine.routes.draw do
      root to: "pages#show"
      get "/posts/:id", to: "pages#show"
    end
  end

  # The main thread is never M:N.
  def request(path, method: "GET", **env)
    Thread.new do
      Thread.current.report_on_exception = false
      Rack::MockRequest.new(@app).request(method, path, env)
    end.value
  end

  def take_dump = VMScope::Timeline.dump(path("test.dump"))

  # Each span's name and attributes, in the order in which they began.
  def spans(file = take_dump)
    dump = VMScope::Dump.load(file)
    assert_empty VMScope::Check.new(dump).errors
    all = VMScope::Report.new(dump, limit: 100).to_h.fetch(:slowest_spans)
    all.sort_by { |span| span[:from_ns] }.map { |span| span.values_at(:name, :attributes) }
  end

  def names = spans.map(&:first)
  def await_dumps = Thread.list.select { |thread| thread.name == "vmscope dump" }.each(&:join)
end
