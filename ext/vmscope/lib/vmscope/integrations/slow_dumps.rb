# frozen_string_literal: true

require "fileutils"

module VMScope
  module Integrations
    # Dumps the timeline after a slow request or job, from a thread of its own and within limits. Each
    # process has limits of its own.
    class SlowDumps
      # Returns nil if there is no threshold. The other options are checked all the same.
      def self.configure(dump_over: nil, dump_dir: "tmp/vmscope", dump_interval: 60, max_dumps: 10)
        interval = nanoseconds(:dump_interval, dump_interval)
        unless max_dumps.is_a?(Integer) && max_dumps.positive?
          raise ArgumentError, "max_dumps must be a positive Integer, not #{max_dumps.inspect}"
        end

        new(nanoseconds(:dump_over, dump_over), folder(dump_dir), interval, max_dumps) unless dump_over.nil?
      end

      def self.nanoseconds(option, seconds)
        valid = seconds.is_a?(Numeric) && (0...Float::INFINITY).cover?(seconds)
        return (Rational(seconds) * 1_000_000_000).to_i if valid

        raise ArgumentError, "#{option} must be a number of seconds, zero or more, not #{seconds.inspect}"
      end

      def self.folder(path)
        folder = File.expand_path(path)
        FileUtils.mkdir_p(folder)
        File.writable?(folder) ? folder : raise(Errno::EACCES, folder)
      rescue TypeError, SystemCallError => e
        raise ArgumentError, "dump_dir #{path.inspect} cannot be used: #{e.message}"
      end
      private_class_method :new, :nanoseconds, :folder

      def initialize(threshold, folder, interval, limit)
        @threshold = threshold
        @folder = folder
        @interval = interval
        @limit = limit
        @lock = Mutex.new
        reset
      end

      # Called for each request or job, once its span has ended. It never waits.
      def consider(wall, name, id)
        return unless wall > @threshold && @lock.try_lock

        begin
          reset unless @pid == Process.pid
          start(wall, name, id) if allowed?
        ensure
          @lock.unlock
        end
      end

      private

      # The lock guards these, except that @written belongs to @writer while that is alive.
      def reset
        @pid = Process.pid
        @written = 0
        @not_before = 0
        @writer = nil
      end

      def allowed? = !@writer&.alive? && @written < @limit && now >= @not_before
      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

      # The thread inherits the mask, so a process that ends meanwhile waits for the dump.
      def start(wall, name, id)
        @not_before = now + @interval
        Thread.handle_interrupt(Object => :never) do
          writer = @writer = Thread.new { log(subject(wall, name, id), write(name, id)) }
          writer.name = "vmscope dump"
        end
      rescue ThreadError => e
        log(subject(wall, name, id), "no dump was written: #{e.message}")
      end

      def subject(wall, name, id)
        "#{name ? name.dump : "a request"}#{" (#{slug(id, 40)})" if id} took #{wall / 1_000_000} ms"
      end

      # A client may have written the name, and it goes to a terminal and into a file's name.
      def slug(text, limit) = text.to_s.b.scan(/\w+/).join("-").slice(0, limit).to_s.encode(Encoding::UTF_8)

      # The time keeps apart the files of processes that get the same pid, as in a container.
      def write(name, id)
        label = [slug(name, 80), slug(id, 40)].reject(&:empty?)
        file = ["slow", Time.now.utc.strftime("%Y%m%dT%H%M%SZ"), @pid, @written + 1, *label].join("-")
        FileUtils.mkdir_p(@folder)
        path = Timeline.dump(File.join(@folder, "#{file}.vmscope"))
        @written += 1
        "wrote #{path}#{" (the last, as max_dumps is #{@limit})" if @written == @limit}"
      rescue StandardError => e
        "no dump was written: #{e.message}"
      end

      def log(subject, outcome)
        warn "vmscope: #{subject}; #{outcome}"
      rescue IOError, SystemCallError
        nil # the log may be on the same full disk
      end
    end
  end
end
