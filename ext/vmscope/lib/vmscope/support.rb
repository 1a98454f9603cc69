# frozen_string_literal: true

require "vmscope/error"

# Whether this Ruby can record.
module VMScope
  # Asked for a recording or a figure on a Ruby without the series.
  class UnsupportedError < Error
    def initialize(what)
      super("#{what} needs a Ruby with the vmscope patches, and this is plain #{RUBY_ENGINE} #{RUBY_ENGINE_VERSION}")
    end
  end

  # The Ruby is asked, and not the gem's files: stock and vmscope Rubies of one release can share a folder of gems.
  SUPPORTED = RUBY_DESCRIPTION.include?("+vmscope.")
  private_constant :SUPPORTED

  def self.supported? = SUPPORTED
end
