# frozen_string_literal: true

require "fileutils"
require "tmpdir"
require_relative "../puma_server"

module Faults
  # The store under Puma, in production mode.
  class Server
    ROOT = File.expand_path("../store", __dir__)

    # With `vmscope: false` the app does not add the middleware, which is left to the rackup file.
    def self.run(database, carrier: nil, rackup: "config.ru", vmscope: true)
      Dir.mktmpdir do |folder|
        env = { "RAILS_ENV" => "production", "DATABASE_URL" => nil, "WITH_VMSCOPE" => vmscope ? "1" : "0",
                "STORE_TMP" => folder, "STORE_DATABASE_SOCKETS" => database.folder,
                "STORE_CARRIER_PORT" => carrier&.to_s }
        PumaServer.run(rackup, env:, chdir: ROOT) { |puma| yield new(puma, folder) }
      end
    end

    def initialize(puma, folder)
      @puma = puma
      @folder = folder
    end

    def pid = @puma.pid
    def port = @puma.port

    def get(path)
      response = @puma.get(path)
      return if response.is_a?(Net::HTTPSuccess)

      raise "GET #{path} gave #{response.code}:\n#{File.readlines(File.join(@folder, "production.log")).last(30).join}"
    end

    # The seconds for which its threads have been ready to run without a CPU, as the kernel counts them.
    def starved = Dir["/proc/#{pid}/task/*/schedstat"].sum { |file| schedstat(file)[1].to_i } / 1e9

    def restart_timeline = get("/controls/restart")

    def dump(path)
      get("/controls/dump")
      FileUtils.mv(File.join(@folder, "timeline.dump"), path)
    end

    private

    def schedstat(file)
      File.read(file).split
    rescue Errno::ENOENT, Errno::ESRCH
      [] # the thread has ended
    end
  end
end
