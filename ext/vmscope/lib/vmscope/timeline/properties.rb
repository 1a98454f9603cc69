# frozen_string_literal: true

require "rbconfig"

module VMScope
  module Timeline
    # What a dump says about its process, so that a reader on another machine can tell whose code a frame is.
    # This is loaded before Bundler, so it must load no default gem.
    class Properties
      RUBY_FOLDERS = %w[rubylibdir sitedir vendordir].freeze

      # The program may change its folder later, and a script's path is relative to the first.
      def initialize
        @real_paths = {}
        @cwd = Dir.pwd
      rescue SystemCallError
        @cwd = ""
      end

      # Keys and values by turns. There is no argument and no $0, as any of them may be a password.
      def to_a
        ["script", Process.argv0, "ruby", RUBY_DESCRIPTION, "cwd", @cwd, "root", root,
         *libraries.flat_map { |folder| ["library", folder] }]
      end

      private

      # Bundler sets this to the absolute path of the Gemfile that it has found.
      def root = ENV["BUNDLE_GEMFILE"]&.then { |path| File.dirname(path) if File.absolute_path?(path) } || @cwd

      # Ruby names a file that it has required by its real path. Each look at the disk releases the GVL, which takes
      # 100 ms to get back from a busy thread, so a folder is looked at once.
      def libraries
        folders = RbConfig::CONFIG.values_at(*RUBY_FOLDERS).compact + (defined?(Gem.path) ? Gem.path : [])
        (folders + folders.map { |folder| @real_paths[folder] ||= real_path(folder) }).uniq
      end

      def real_path(folder) = File.directory?(folder) ? File.realpath(folder) : folder
    end
    private_constant :Properties
  end
end
