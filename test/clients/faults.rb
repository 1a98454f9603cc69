# frozen_string_literal: true

# Usage: ruby faults.rb alone|load FOLDER [FAULT...]
# Provokes the store's planted faults, or those named, and leaves a dump of each in the folder.
# It needs PostgreSQL, and the gems of gems.txt.

require_relative "faults/carrier"
require_relative "faults/database"
require_relative "faults/fault"
require_relative "faults/load"
require_relative "faults/server"

# The faults of the Rails app in store/. There, a comment `fault: NAME` marks the line to blame, and
# `lesser fault: NAME` a line that takes a good part of the rest. Every other line is innocent.
module Faults
  ALL = [
    Fault.new("helper", "/checkout/delivery"),
    Fault.new("two_methods", "/checkout/gift_card"),
    Fault.new("sort", "/reports/percentiles"),
    Fault.new("library", "/products/1/description"),
    Fault.new("query", "/products/1/related", cause: "io",
                                              query: /One query took .*: SELECT .* FROM "order_lines" /),
    Fault.new("n_plus_one", "/products/ratings", query: /An N\+1 ran one query 301 times.*: SELECT SUM.*body <> \? /),
    LockedRow.new("blocked", "/products/1/reserve", cause: "io", query: /One query took .*: SELECT .* FOR UPDATE\z/),
    Fault.new("enumerator", "/reports/balance", requests: 1),
    BusyNeighbours.new("neighbours", "/products/catalogue", requests: 4, cause: "off_cpu"),
    Fault.new("regexp", "/reports/spam"),
    Fault.new("json", "/products/feed"),
    Fault.new("allocation", "/products/labels"),
    Fault.new("http", "/checkout/rates", cause: "io")
  ].freeze

  # A dump's path, the seconds that the fault's longest request took for its client, and the seconds for which
  # the server waited for a CPU meanwhile.
  Recording = Data.define(:path, :seconds, :starved)

  class << self
    # Returns each fault's Recording. With `load`, other requests are served meanwhile.
    def record(folder, load:, faults: ALL)
      with_store do |server, database|
        Load.warm_up(server)
        faults.to_h do |fault|
          path = File.join(folder, "#{fault.name}-#{load ? "load" : "alone"}.dump")
          [fault, record_one(fault, server, database, path, load)]
        end
      end
    end

    private

    def record_one(fault, server, database, path, load)
      fault.warm_up(server)
      server.restart_timeline
      provoke = -> { fault.provoke(server, database) { server.dump(path) } }
      seconds = nil
      starved = server.starved { seconds = load ? Load.during(server, &provoke) : provoke.call }
      Recording.new(path, seconds, starved)
    end

    def with_store
      Database.run do |database|
        Carrier.run { |carrier| Server.run(database, carrier:) { |server| yield server, database } }
      end
    end
  end
end

if $PROGRAM_NAME == __FILE__
  mode, folder, *names = ARGV
  known = Faults::ALL.to_h { |fault| [fault.name, fault] }
  unless %w[alone load].include?(mode) && File.directory?(folder.to_s) && (names - known.keys).empty?
    abort "Usage: #{$PROGRAM_NAME} alone|load FOLDER [FAULT...]\nThe faults are #{known.keys.join(", ")}."
  end
  faults = names.empty? ? known.values : known.values_at(*names)
  Faults.record(folder, load: mode == "load", faults:).each_value do |recording|
    puts "#{recording.path}: the longest request took #{(recording.seconds * 1000).round} ms"
  end
end
