# frozen_string_literal: true

# Overflows the events of a buffer of 64K, and then runs program.rb. version-2.dump is a dump of it, which every
# later reader must open. The folder of its Ruby was renamed in that file.

def compute = Array.new(400_000) { (_1 * 7919) % 10_007 }.sort

Thread.new { VMScope::Timeline.span("stuck") { sleep } }.name = "stuck"
VMScope::Timeline.span("export") do
  compute
  sleep 0.02
  numbers = (1..).each
  5000.times { numbers.next }
end
load "program.rb"
