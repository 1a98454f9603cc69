# frozen_string_literal: true

require "vmscope"

# Gives each test a call profile of one small program, as @result.
module ProfiledShop
  ODD_NAME = "</script><img src=x onerror=alert(1)>\n(7) é"

  # CRLF, a BOM and markup, with recursion, a fiber that has two resumers, a GC and a thread that waits for the GVL.
  SOURCE = "\uFEFF#{<<~RUBY.gsub("\n", "\r\n")}".freeze
    module Shop # <b>not bold</b>
      def self.fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)
      def self.nap = sleep(0.2)
      def self.generate = Fiber.yield || sleep(0.002)
      def self.finish(fiber) = fiber.resume
      define_singleton_method(#{ODD_NAME.dump}) { GC.start }
      def self.run
        worker = Thread.new { fib(5) }
        worker.name = "worker"
        worker.join
        finish(Fiber.new { generate }.tap(&:resume))
        send(#{ODD_NAME.dump})
        fib(10)
        nap
      end
    end
  RUBY

  def setup
    super
    @script = write("my shop.rb", SOURCE)
    load @script
    @result = VMScope::Profiler.profile(lines: true) { Shop.run }
  end

  def teardown
    Object.send(:remove_const, :Shop)
    super
  end

  private

  def save(format) = path("profile.#{format}").tap { |file| File.open(file, "wb") { @result.write(_1, format:) } }

  def profile_deep_recursion
    deep = Object.new
    def deep.dive(depth) = depth.zero? ? sleep(0.01) : dive(depth - 1)
    @result = VMScope::Profiler.profile { deep.dive(5000) }
  end
end
