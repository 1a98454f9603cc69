# frozen_string_literal: true

module Faults
  # The test's controls in the store's process. They are outside the middleware, so they are not spans.
  class Controls
    def call(env)
      case env["PATH_INFO"]
      when "/restart" then restart
      when "/dump" then VMScope::Timeline.dump(File.join(ENV.fetch("STORE_TMP"), "timeline.dump"))
      end
      [200, {}, []]
    end

    private

    def restart
      raise "the store must run in production, with YJIT" unless Rails.env.production? && RubyVM::YJIT.enabled?

      VMScope::Timeline.stop
      VMScope::Timeline.start
    end
  end
end
