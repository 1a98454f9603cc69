# frozen_string_literal: true

# A fiber scheduler with no clock: a task that waits for anything goes to the back of the line.
class TurnScheduler
  # `switch` is how a task is suspended: :yield or :transfer.
  def initialize(switch)
    @yields = switch == :yield
    @loop = Fiber.current
    @ready = []
  end

  def fiber(&) = Fiber.new(&).tap { enter(_1) }
  def kernel_sleep(*) = take_turns
  def block(*) = take_turns
  def unblock(*) = nil

  def io_wait(_io, events, _timeout)
    take_turns
    events
  end

  def run
    enter(@ready.shift) until @ready.empty?
  end

  private

  def enter(fiber) = @yields ? fiber.resume : fiber.transfer

  def take_turns
    @ready << Fiber.current
    @yields ? Fiber.yield : @loop.transfer
  end
end
