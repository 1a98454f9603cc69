# frozen_string_literal: true

module VMScope
  # Refuses the arguments that the recorder refuses, so that a call which works on a laptop's stock Ruby
  # does not raise in production.
  module Unrecorded
    class << self
      def check_span(name, attributes)
        check_name(name)
        annotate(attributes)
        raise ArgumentError, "an attribute cannot be called name, which is the span's own" unless attributes[:name].nil?
      end

      def check_operation(kind, text)
        raise TypeError, "an operation's kind must be a Symbol, not #{kind.class}" unless kind.is_a?(Symbol)
        raise TypeError, "an operation's text must be a String, not #{text.class}" unless String.try_convert(text)
        raise ArgumentError, "an operation's kind must be one word, not #{kind.name.inspect}" if kind.name.include?(" ")
      end

      # Returns false, as there is no span.
      def annotate(keywords)
        keywords.each { |key, value| key == :name ? value.nil? || check_name(value) : check_attribute(key, value) }
        false
      end

      private

      def check_name(name)
        return if name.is_a?(Symbol) || String.try_convert(name)

        raise TypeError, "a span's name must be a String or a Symbol, not #{name.class}"
      end

      def check_attribute(key, value)
        raise TypeError, "an attribute's key must be a Symbol, not #{key.inspect}" unless key.is_a?(Symbol)
        return if value in String | Symbol | Integer | Float | true | false | nil

        raise TypeError, "the attribute #{key} must be a String, a Symbol, an Integer, a Float, true, false or nil, " \
                         "not #{value.class}"
      end
    end
  end
  private_constant :Unrecorded
end
