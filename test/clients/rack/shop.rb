# frozen_string_literal: true

# An app with one quick endpoint, and three that each make requests slow in a way of their own.
class Shop
  def initialize
    @stock_lock = Mutex.new
    @cache = []
  end

  def call(env)
    case env["PATH_INFO"]
    when "/cart" then cart
    when "/sales" then sales
    when "/fill" then fill
    when "/photo" then photo
    when "/checkout" then checkout
    end
    [200, { "content-type" => "text/plain" }, ["ok"]]
  end

  private

  def query(seconds) = sleep(seconds)
  def cpu_time = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :millisecond)

  def cart = 2.times { query(0.0005) }

  # Computes for longer than a time slice, and allocates nothing.
  def sales
    finish = cpu_time + 250
    add_up(200_000) while cpu_time < finish
  end

  def add_up(count)
    total = 0
    total = ((total * 31) + count) % 1_000_003 while (count -= 1).positive? # the CPU-bound line
    total
  end

  def fill = @cache = Array.new(2_000_000, &:to_s)

  # Large buffers start GC runs, and each run has to mark the cache again, as it has been written to.
  def photo
    4.times do |index|
      @cache[index] = "photo #{index}"
      String.new(capacity: 40 << 20) # the line that starts the GC
      query(0.001)
    end
  end

  def checkout
    @stock_lock.synchronize { query(0.02) } # the contended line
  end
end
