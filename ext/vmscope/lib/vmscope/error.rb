# frozen_string_literal: true

module VMScope
  # The base of the library's errors.
  class Error < StandardError; end
end
