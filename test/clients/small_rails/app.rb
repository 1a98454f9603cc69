# frozen_string_literal: true

module Small
  class Application < Rails::Application
    config.load_defaults Rails::VERSION::STRING.to_f
    config.eager_load = false
    config.enable_reloading = false
    config.secret_key_base = SecureRandom.hex(64)
    config.logger = Logger.new(File::NULL)
    config.hosts.clear
    config.action_controller.allow_forgery_protection = false
  end
end

module Blog
  class Engine < Rails::Engine
    config.root = __dir__
  end
end

# It answers every route.
class PagesController < ActionController::API
  def show = render(plain: "ok")
  def update = head(:no_content)
  def fail = raise(IOError)
  def error = head(request.path.delete_prefix("/").to_i)
  def dump = render(plain: VMScope::Timeline.dump(Rails.root.join("running.dump")))
  def rename = VMScope::Timeline.annotate(name: "mine")
  def batch = head(Rails.application.routes.call(request.env.merge("PATH_INFO" => "/products/1")).first)
end

# It runs a block that the test gives it.
class ErrandJob < ActiveJob::Base
  class_attribute :errand, default: proc {}

  def perform(*) = errand.call(*)
end
