# frozen_string_literal: true

module VMScope
  # The names of dumps, in which %p stands for the pid.
  module DumpPath
    def self.expand(path) = File.path(path).then { _1.b.gsub("%p", Process.pid.to_s).force_encoding(_1.encoding) }

    # The name for a process that must not write to its parent's file.
    def self.with_pid(path)
      extension = File.extname(path)
      path.include?("%p") ? path : "#{path.delete_suffix(extension)}.%p#{extension}"
    end
  end
  private_constant :DumpPath
end
