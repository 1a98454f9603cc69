# frozen_string_literal: true

require "vmscope/integrations/job_runner"

module VMScope
  module Integrations
    # Prepended to ActiveJob::Execution. That is inside the notification on which OpenTelemetry opens its span, and
    # outside the job's callbacks and the queries that load its arguments.
    module ActiveJob
      def self.install
        ::ActiveSupport.on_load(:active_job) { ::ActiveJob::Execution.prepend(Integrations::ActiveJob) }
      end

      # A job that its caller waits for is a part of the caller's work, so it has a span and no more.
      def self.run(job, &)
        name = job.class.name || "(anonymous job)"
        queued = job.enqueued_at && job.class.queue_adapter_name != "inline"
        runner = JobRunner.current
        return Timeline.span(name, job_id: job.job_id.to_s, &) unless queued && runner

        runner.run(Jobs::Job.new(name, job.job_id.to_s, job.queue_name.to_s, JobRunner.since(due(job))), &)
      end

      # A job that was put off has waited only since its time came. Before Rails 7.1 these are not Times.
      def self.due(job) = [job.enqueued_at, job.scheduled_at].grep(Time).max&.to_r
      private_class_method :due

      def perform_now = Integrations::ActiveJob.run(self) { super }
    end
  end
end
