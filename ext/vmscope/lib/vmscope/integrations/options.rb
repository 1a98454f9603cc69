# frozen_string_literal: true

module VMScope
  module Integrations
    # Checks the options that users give, and tells them of a callable that fails.
    module Options
      def self.callable(option, value)
        return value if value.nil? || value.respond_to?(:call)

        raise ArgumentError, "#{option} must respond to call, and #{value.inspect} does not"
      end

      def self.boolean(option, value)
        return value if [true, false].include?(value)

        raise ArgumentError, "#{option} must be true or false, not #{value.inspect}"
      end

      def self.complain(stream, option, error)
        (stream || $stderr).puts("vmscope: #{option} failed: #{error.full_message(highlight: false)}")
        nil
      end
    end
  end
end
