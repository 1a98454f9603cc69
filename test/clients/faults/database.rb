# frozen_string_literal: true

require "etc"
require "open3"
require "pg"
require "tmpdir"

module Faults
  # A PostgreSQL of its own with the store's data. It listens only on a Unix socket in a private folder.
  class Database
    DATA = File.expand_path("../store/db/store.sql", __dir__)
    SETTINGS = %w[listen_addresses= fsync=off autovacuum=off jit=off max_parallel_workers_per_gather=0].freeze

    def self.run
      Dir.mktmpdir do |folder|
        database = new(folder)
        database.serve { yield database }
      end
    end

    attr_reader :folder

    def initialize(folder)
      @folder = folder
      # PostgreSQL refuses to run as root.
      @user = Process.euid.zero? ? Etc.getpwnam("nobody").to_h.slice(:uid, :gid) : {}
      File.chown(@user[:uid], @user[:gid], folder)
    end

    def connect(&) = PG.connect(host: folder, port: 5432, dbname: "postgres", user: "store", &)

    def serve
      create
      command = [program("postgres"), "-D", "data", "-k", folder, "-p", "5432", *SETTINGS.flat_map { ["-c", _1] }]
      Open3.popen2e(*command, chdir: folder, **@user) do |_, output, process|
        wait_until_ready(output)
        reader = Thread.new { output.read }
        connect { |connection| connection.exec(File.read(DATA)) }
        yield
      ensure
        Process.kill(:QUIT, process.pid) if process.alive?
        reader&.join
      end
    end

    private

    # Debian keeps the server's programs off the PATH.
    def program(name) = Dir["/usr/lib/postgresql/*/bin/#{name}"].max_by { |path| path[/\d+/].to_i } || name

    def create
      output, status = Open3.capture2e(program("initdb"), *%w[-D data -U store -A trust -E UTF8 --no-locale --no-sync],
                                       chdir: folder, **@user)
      raise "initdb failed:\n#{output}" unless status.success?
    end

    def wait_until_ready(output)
      log = +""
      log << (output.gets || raise("PostgreSQL did not start:\n#{log}")) until log.include?("ready to accept")
    end
  end
end
