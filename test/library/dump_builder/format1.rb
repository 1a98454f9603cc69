# frozen_string_literal: true

class DumpBuilder
  # The body of a dump of format 1, which has only the events.
  class Format1
    def initialize(builder)
      @builder = builder
      @time = builder.options[:start_ns]
      @numbers = builder.threads.keys.each.with_index(1).to_h
      @strings = {}
      @deltas, @heads, @values, @long_deltas, @long_details = Array.new(5) { [] }
      builder.each_step { |time, kind, thread, first, second| add(time, kind, thread, first, second) if KINDS[kind] }
    end

    def body = sections.map { [_1.bytesize, _1].pack("L<a*") }.join

    def sections
      tables = [threads, frames, spans, @deltas, @heads, @values].map { _1.flatten.pack("L<*") }
      [*process, @strings.keys.map(&:bytesize).pack("L<*"), @strings.keys.join, *tables,
       @long_deltas.pack("Q<*"), @long_details.pack("Q<*")]
    end

    private

    def string(text) = text ? (@strings[text.b] ||= @strings.size + 1) : 0

    def add(time, kind, thread, first, second)
      delta = time - @time
      @time = time
      @long_deltas << delta if delta >= 0xffff_ffff
      @deltas << [delta, 0xffff_ffff].min
      value, detail = encode(kind, first, second)
      @heads << ((@numbers.fetch(thread) << 8) | (detail << 4) | KINDS.fetch(kind))
      @values << (value || 0)
    end

    def encode(kind, first, second)
      flag = second ? 1 : 0
      case kind
      when :ready then [first && @numbers.fetch(first), flag]
      when :suspended then [second, REASONS.fetch(first)]
      when :gc_exit then [first, flag]
      else [first, short_detail(second || 0)]
      end
    end

    def short_detail(detail)
      @long_details << detail if detail >= 15
      [detail, 15].min
    end

    def process
      @builder.options => { pid:, command:, arguments:, ruby:, started_at:, start_ns:, dropped_events: }
      [[pid, start_ns, @builder.end_ns, (started_at.to_r * 1_000_000_000).to_i, dropped_events].pack("Q<*"),
       arguments ? [command, *arguments].join(" ") : command.b.sub(/ .*/m) { "#{_1}\0" }, ruby]
    end

    def threads
      @builder.threads.values.map do |thread|
        [thread.id, string(thread.name), thread.ractor,
         STATES.index(thread.state) | (REASONS.fetch(thread.reason) << 8)]
      end
    end

    def frames
      @builder.locations.each.with_index(1).map do |frames, id|
        frames.map { |path, line, label| [id, string(path), line || 0, string(label)] }
      end
    end

    def spans = @builder.spans.each.with_index(1).filter_map { |name, id| [id, string(name)] if name }
  end
end
