# frozen_string_literal: true

fiber = Fiber.new do
  word = "resumed"
  Fiber.yield word
end
letters = Enumerator.new do |yielder|
  letter = "a"
  yielder << letter
end

first = fiber.resume
second = letters.next
[first, second].join(" ")
