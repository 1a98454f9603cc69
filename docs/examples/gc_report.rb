# frozen_string_literal: true

require "stringio"

GC::Profiler.enable
10_000.times { GC.start(full_mark: false) }

File.open(File::NULL, "w") do |file|
  { "File" => file, "StringIO" => StringIO.new("".b) }.each do |name, sink|
    runs = GC.count
    objects = GC.stat(:total_allocated_objects)
    GC::Profiler.report(sink)
    objects = GC.stat(:total_allocated_objects) - objects
    runs = GC.count - runs
    puts "10,000 rows to a #{name}: #{objects} objects, #{runs} GC runs"
  end
end
