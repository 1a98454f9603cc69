# frozen_string_literal: true

require_relative "stepper"

# Prints each line that the stepper stops at, with the command given there: :over unless listed.
def step_through(title, commands)
  print title.ljust(5)
  stepper = Stepper.new("#{__dir__}/program.rb") do |line|
    command = commands[line] || :over
    print " #{line}:#{command}"
    command
  end
  stepper.run
  puts
end

puts "program.rb calls Fiber#resume on line 12, and Enumerator#next on line 13."
step_through "over", { 12 => :over, 13 => :over }
step_through "into", { 12 => :into, 13 => :into }
step_through "out", { 12 => :into, 4 => :out, 13 => :into, 8 => :out }
