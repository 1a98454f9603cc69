# frozen_string_literal: true

module VMScope
  module Integrations
    # Turns on thread time and the timeline.
    module Recorders
      @lock = Mutex.new
      @started = false

      def self.start
        ThreadTime.enable
        Timeline.start
        nil
      end

      # For a process that may never serve a request or a job, such as a console. A program that stops the
      # recorders afterwards finds that they stay off.
      def self.start_once
        return if @started

        @lock.synchronize do
          start unless @started
          @started = true
        end
      end
    end
  end
end
