# frozen_string_literal: true

module VMScope
  class Check
    # A wait comes once, after its thread has resumed, and repeats the reason and the waker of its events.
    class Waits < Rule
      def initialize(dump, states)
        super
        # What the events have told of each thread's last wait, and nil once a wait entry has used that.
        @told = Hash.new { |told, thread_id| told[thread_id] = {} }
      end

      def check(kind, thread_id, fields)
        case kind
        when :suspended then @told[thread_id] = fields.slice(:reason)
        when :ready then @told[thread_id] = compare(kind, thread_id, fields).merge(fields.slice(:reason, :waker))
        when :exited then compare(kind, thread_id, fields)
        when :wait then wait(thread_id, fields)
        end
      end

      private

      def wait(thread_id, fields)
        require_gvl(:wait, thread_id)
        complain(thread_id, "a second wait for one release") unless @told[thread_id]
        compare(:wait, thread_id, fields)
        @told[thread_id] = nil
      end

      def compare(kind, thread_id, fields)
        told = @told[thread_id] || {}
        told.slice(*(kind == :wait ? %i[reason waker] : %i[reason])).each do |field, value|
          next if fields[field] == value

          complain(thread_id, "#{kind} has #{field} #{fields[field] || "none"}, but it was #{value || "none"}")
        end
      end
    end
  end
end
