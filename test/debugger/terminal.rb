# frozen_string_literal: true

require "io/console"
require "io/wait"
require "pty"

module Debugger
  # One run of rdbg on a pseudo-terminal. Each command is typed once the prompt for it has appeared.
  class Terminal
    PROMPT = /^\(rdbg[^)\n]*\) \z/
    STOP = /^=>#0\t.* at (?<path>.+?):(?<line>\d+)(?<returning> #=> .*)?$/
    PATIENCE = 120 # seconds without output, after which the debugger has hung

    # What was printed since the last command, and since the start.
    attr_reader :reply, :transcript

    # `rdbg` is the command that runs the debugger, and `program` a file whose folder serves as home.
    def self.open(rdbg, program, env = {})
      terminal = new(rdbg, program, env)
      terminal.read_reply
      yield terminal
    ensure
      terminal&.close
    end

    def initialize(rdbg, program, env)
      @program = program
      @transcript = +""
      home = File.dirname(program)
      env = { "HOME" => home, "XDG_STATE_HOME" => home, "RUBY" => nil, "RUBY_DEBUG_NO_RELINE" => "1", **env }
      @output, @input, @pid = PTY.spawn(env, *rdbg, "--no-rc", "--no-color", program, chdir: home)
      @output.winsize = [50, 200]
    end

    # Returns where the command stopped: a line of the program, "LINE ret" at the return of a frame,
    # "FILE:LINE" in another file, :exit, or nil if it was no step.
    def type(command)
      raise "the program ended before `#{command}`:\n#{transcript}" if @ended

      @input.puts command
      read_reply
      stop
    end

    def stop
      return :exit if @ended
      return unless (match = STOP.match(reply))

      file = File.basename(match[:path])
      return "#{file}:#{match[:line]}" unless file == File.basename(@program)

      match[:returning] ? "#{match[:line]} ret" : Integer(match[:line])
    end

    # The program leads its own process group, which has any child that it forked.
    def close
      Process.kill(:KILL, -@pid)
      Process.wait(@pid)
      [@input, @output].each(&:close)
    end

    # Reads up to the next prompt, or to the end of the program.
    def read_reply
      @reply = +""
      until @reply.match?(PROMPT)
        @output.wait_readable(PATIENCE) or raise "no prompt came:\n#{transcript}#{reply}"
        @reply << @output.readpartial(4096).delete("\r")
      end
    rescue EOFError, Errno::EIO
      @ended = true
    ensure
      @transcript << @reply
    end
  end
end
