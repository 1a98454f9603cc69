# frozen_string_literal: true

module VMScope
  module Analysis
    # Tells whose code a path is. It looks at no file, as a dump may be read on another machine.
    class Sources
      # +owner+ is :application, :library, :ruby (built into the interpreter), :eval or :vmscope. +path+ is the
      # short one. +gem+ is that of a :library, where Ruby's own library counts each of its folders as a gem.
      Source = Data.define(:owner, :path, :gem)

      EVAL = /\A\((?:eval|erb)\b/
      # Each ends where the short path begins.
      GEM = %r{\A.*/(?:bundler/gems/|gems/(?=[^/]+-\d[^/]*/)|extensions/[^/]+/\d[^/]*/(?=[^/]+-\d))}m
      STANDARD = %r{\A.*/ruby/(?:(?:site_ruby|vendor_ruby)/(?:\d+\.\d+\.\d+[^/]*/)?|\d+\.\d+\.\d+[^/]*/)}m
      BUNDLE = %r{\A/vendor/(?:bundle|cache)/}
      VERSION = /-(?:\d+\.\d.*|\h{7,}|\d+)\z/m
      OWN = %r{(?:\A|/lib/)vmscope(?:/|\.rb\z)}
      # These are prepended to a gem's methods, and count as no gem, so that the work stays that gem's.
      WRAPPER = %r{/integrations/(?:cache|http_calls|queries|views)\.rb\z}

      # Any of these may be missing, as all are from a dump of format 1.
      def initialize(root: nil, cwd: nil, libraries: [])
        @root = root && folder(root)
        @cwd = cwd
        @libraries = libraries.reject(&:empty?).map { |library| folder(library) }.sort_by { |library| -library.size }
        @known = {}
      end

      def [](path) = @known[path] ||= classify(path)

      private

      def folder(path) = path.end_with?("/") ? path : "#{path}/"

      def classify(path)
        return Source.new(:ruby, path, nil) if path.empty? || path.start_with?("<internal:")
        return Source.new(:eval, path, nil) if EVAL.match?(path)

        file(absolute(path))
      end

      def file(whole)
        within = within_root(whole)
        short = in_library(whole, within)
        return own(short || whole) if OWN.match?(short || whole)

        short ? Source.new(:library, short, gem_of(short)) : Source.new(:application, within || whole, nil)
      end

      def own(path) = Source.new(:vmscope, path, ("vmscope" unless WRAPPER.match?(path)))
      def within_root(whole) = @root&.then { |root| whole.delete_prefix(root) if whole.start_with?(root) }

      # "-e" and "-" are not files.
      def absolute(path)
        cwd = @cwd
        return path if !cwd&.start_with?("/") || path.start_with?("-") || "#{cwd}#{path}".include?("\0")

        File.absolute_path(path, cwd)
      end

      # The folders above the application's root say nothing about the files in it.
      def in_library(whole, within)
        library = @libraries.find { |folder| whole.start_with?(folder) }
        return by_pattern(whole) || whole.delete_prefix(library) if library && !(within && around_root?(library))

        by_pattern(within ? "/#{within}" : whole)
      end

      def around_root?(library) = @root&.start_with?(library) || false
      def by_pattern(path) = (GEM.match(path) || STANDARD.match(path) || BUNDLE.match(path))&.post_match

      # A gem from git may hold several, as Rails does: rails-0123abc/activerecord/lib/.
      def gem_of(short)
        short[%r{\A[^/]+-\h{7,}/(?:gems/)?([^/]+)/lib/}, 1] || short[%r{\Anet/\w+}]&.tr("/", "-") ||
          short[%r{\A[^/]*}].to_s.delete_suffix(".rb").sub(VERSION, "")
      end
    end
  end
end
