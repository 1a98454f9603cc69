# frozen_string_literal: true

# Makes every kind of event. version-1.dump is a dump of it, which every later reader must open.

lock = Mutex.new
workers = %w[first second].map do |name|
  Thread.new do
    Thread.current.name = name
    VMScope::Timeline.span("#{name} job") do
      lock.synchronize { sleep 0.01 }
      Enumerator.new { |items| items << GC.start }.next
      Thread.pass
    end
  end
end
workers.each(&:join)

Warning[:experimental] = false
ractor = Ractor.new do
  count = GC.count
  Ractor.yield(:running)
  nil while GC.count < count + 10
end
ractor.take
10.times { sleep(0.001).then { GC.start } }
ractor.take
