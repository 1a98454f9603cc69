# frozen_string_literal: true

require "vmscope/integrations/job_runner"

module VMScope
  module Integrations
    # Server middleware for Sidekiq. It begins an Active Job's span too, as only Sidekiq knows when a retry was queued.
    class Sidekiq
      # First, so that it covers all the others, but inside OpenTelemetry's span.
      def self.install
        ::Sidekiq.configure_server do |config|
          config.server_middleware do |chain|
            chain.remove(self)
            tracer = chain.find { |entry| entry.klass.to_s.start_with?("OpenTelemetry::") }
            tracer ? chain.insert_after(tracer.klass, self) : chain.prepend(self)
          end
        end
      end

      def call(_instance, payload, queue, &)
        runner = JobRunner.current or return yield
        name = (payload["wrapped"] || payload["class"]).to_s
        runner.run(Jobs::Job.new(name, id(payload), queue.to_s, JobRunner.since(due(payload))), &)
      end

      private

      # Active Job logs an id of its own, which stays the same when it retries.
      def id(payload)
        wrapped = payload["args"]&.first if payload["class"].to_s.match?(/ActiveJob::.*Wrapper\z/)
        ((wrapped["job_id"] if wrapped.is_a?(Hash)) || payload["jid"]).to_s
      end

      # Sidekiq 8 gives whole milliseconds, and earlier releases give seconds.
      def due(payload)
        case (time = payload["enqueued_at"])
        when Integer then Rational(time, 1000)
        when Float then time.to_r
        end
      end
    end
  end
end
