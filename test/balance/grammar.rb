# frozen_string_literal: true

module Balance
  # The parts that programs are made of. In a form, EXPR stands for an expression in the same scope, BLOCK
  # for one in a block, PLAIN for one that may not jump, and METHOD for the name of a later method.
  module Grammar
    # Each ends its frame, or fails in a way of its own.
    EXITS = [
      "raise(IOError)", "raise(SystemStackError)", "throw(:out)", "Integer(nil)", "missing", "Missing",
      "POINT.x = 1", "POINT.public_send(:x=, 1)", "FROZEN.value = 1", "itself(1)", "METHOD(1, 2, 3)", "1 / 0",
      "Thread.current.raise(EOFError)", "Thread.handle_interrupt(Object => :never) { Thread.current.raise(EOFError) }",
      "interrupt(:raise, EOFError)", "Fiber.new(&[].method(:fetch)).resume(0)", "[].to_enum(:fetch, 0, 1, 2).next"
    ].freeze

    # These end the thread or take long.
    RARE = ["interrupt(:kill)", "Thread.exit", "Fiber.current.kill", "Fiber.new { recurse }.resume",
            "Fiber.new { recurse_through_c }.resume"].freeze

    LEAVES = ["nil", "itself", "POINT.x", "value", "self.value = 1", "-1.abs", "METHOD", "METHOD(1)",
              "METHOD(key: 1)", "park"].freeze

    # The `if` keeps the parser from rejecting a void value.
    JUMPS = {
      method: ["(return 1 if self)", "(yield if block_given?)"],
      return: ["(return 1 if self)"],
      block: ["(next 1 if self)", "(break 1 if self)", "(redo if again?)"]
    }.freeze

    FORMS = [
      "(EXPR; EXPR)", "(EXPR; EXPR; EXPR)", "METHOD { BLOCK }", "METHOD(PLAIN) { BLOCK }", "send(:METHOD)",
      "public_send(:METHOD) { BLOCK }", "method(:METHOD).call", "[self].each(&:METHOD)", "[1].each(&method(:METHOD))",
      "2.times { BLOCK }", "[1, 2].map { BLOCK }", "{ a: 1 }.each { |_, _| BLOCK }", "(1..2).each_slice(1) { BLOCK }",
      "[1, 2].lazy.map { BLOCK }.first", "loop { again? ? BLOCK : break }", "tap { BLOCK }", "instance_exec { BLOCK }",
      "for _ in [1] do BLOCK end", "(while again? do BLOCK end)", "(begin; BLOCK; end while again?)",
      "proc { BLOCK }.call", "lambda { BLOCK }.call", "proc { |_ = (PLAIN)| BLOCK }.call",
      "[[unpackable]].each { |(_, _)| BLOCK }", "catch(:out) { BLOCK }", "Mutex.new.synchronize { BLOCK }",
      "begin; EXPR; rescue Exception; EXPR; end", "begin; EXPR; rescue Exception; end",
      "begin; EXPR; rescue Exception; retry if again?; end", "begin; EXPR; ensure; EXPR; end",
      "begin; EXPR; rescue IOError; EXPR; else; EXPR; end",
      "/\#{PLAIN; 1}/o", "eval('METHOD')", "ghost { BLOCK }", "Class.new { def initialize = yield }.new { BLOCK }",
      "Fiber.new { BLOCK }.resume", "Fiber.new { BLOCK; park; BLOCK }.tap(&:resume).resume",
      "Fiber.new { begin; park; ensure; BLOCK; end }.tap(&:resume).kill",
      "Fiber.new { [1].each { BLOCK; park } }.tap(&:resume).kill",
      "Fiber.new { METHOD { park }; park }.tap(&:resume).raise(IOError)",
      "Enumerator.new { |out| out << 1; BLOCK; out << 2 }.tap(&:next).next", "Thread.new { BLOCK }.join"
    ].freeze

    # DEFAULT is an expression that may return. NAME is the method's own.
    DEFINITIONS = {
      "def NAME(_ = nil) = (EXPR)" => %i[method],
      "def NAME(_ = nil); EXPR; EXPR; end" => %i[method],
      "def NAME(_ = (DEFAULT)); EXPR; end" => %i[method],
      "def NAME(*, key: (DEFAULT)); EXPR; end" => %i[method],
      "def NAME(*); EXPR; rescue Exception; EXPR; retry if again?; end" => %i[method],
      "def NAME(*); EXPR; ensure; EXPR; end" => %i[method],
      "def NAME(*); EXPR; super; end" => %i[method],
      "define_method(:NAME) { |_ = nil| EXPR; EXPR }" => %i[return block],
      "define_method(:NAME) do |_ = (PLAIN)| EXPR; rescue IOError; EXPR; end" => %i[return block],
      "define_singleton_method(:NAME) { |object| object.instance_exec { PLAIN } }\n" \
      "def NAME(*) = self.class.NAME(self)" => []
    }.freeze
  end
end
