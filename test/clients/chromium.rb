# frozen_string_literal: true

require "io/nonblock"
require "json"
require "tmpdir"

# A headless Chromium, driven through the DevTools protocol on a pair of pipes.
# CHROMIUM names the program, where it is not `chromium`.
class Chromium
  class Error < StandardError; end

  FLAGS = %w[--headless --remote-debugging-pipe --no-first-run --disable-background-networking --disable-sync
             --disable-component-update --disable-quic --no-proxy-server --disable-smooth-scrolling
             --use-angle=swiftshader --enable-unsafe-swiftshader].freeze
  PATIENCE = 60

  # Yields each message as it is received.
  def initialize(&listener)
    @listener = listener
    @folder = Dir.mktmpdir("chromium")
    @serial = 0
    commands, @commands = IO.pipe
    @replies, replies = IO.pipe
    launch(commands, replies)
    @replies.set_encoding("UTF-8").timeout = PATIENCE
  end

  def call(method, params, session)
    id = @serial += 1
    @commands.write({ id:, method:, params:, sessionId: session }.compact.to_json, "\0")
    reply = receive until reply&.[](:id) == id
    reply.fetch(:result) { raise Error, "#{method}: #{reply[:error]}" }
  end

  def receive
    text = @replies.gets("\0", chomp: true) or raise Error, "Chromium ended:\n#{File.read(File.join(@folder, "log"))}"
    JSON.parse(text, symbolize_names: true).tap(&@listener)
  end

  # Chromium ends when its pipe closes. Its children have the other pipe open until they end too.
  def close
    @commands.close
    @replies.read
    Process.wait(@pid)
    FileUtils.rm_rf(@folder)
  end

  private

  def launch(commands, replies)
    [commands, replies].each { |pipe| pipe.nonblock = false } # Chromium takes EAGAIN for the end
    flags = Process.euid.zero? ? [*FLAGS, "--no-sandbox"] : FLAGS
    @pid = spawn(ENV.fetch("CHROMIUM", "chromium"), *flags, "--user-data-dir=#{@folder}",
                 3 => commands, 4 => replies, %i[out err] => File.join(@folder, "log"))
    [commands, replies].each(&:close)
  end
end
