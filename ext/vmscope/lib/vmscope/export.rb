# frozen_string_literal: true

require "vmscope"
require "vmscope/dump/fibers"
require "vmscope/dump/outline"
require "vmscope/output/rows"
require "vmscope/dump/sites"
require "vmscope/report"

module VMScope
  # A dump as Trace Event JSON, which Perfetto and speedscope open. Each Ractor has a track of its
  # GVL's holders, and each thread has tracks of its states, its spans and its fibers.
  class Export
    require "vmscope/export/spans"
    require "vmscope/output/trace_events"

    def self.write(dump, io) = new(dump, io).write
    private_class_method :new

    def initialize(dump, io)
      @dump = dump
      @trace = Output::TraceEvents.new(dump, io)
      @outline = DumpOutline.new(dump)
      @sites = DumpSites.new(dump)
      @labels = {}
      @held_until = Hash.new(0)
    end

    def write
      @gvl_tracks = @dump.threads.values.map(&:ractor).uniq.to_h { |id| [id, @trace.track("GVL of Ractor #{id}")] }
      add_threads
      Report::Intervals.each(@dump) do |thread, state, from, to, detail, location, waker| # rubocop:disable Metrics/ParameterLists
        @trace.slice(@state_tracks.fetch(thread), state_label(state, detail, @sites.number(location), waker), from, to)
        add_hold(thread, from, to) if state == :running || state == :gc # rubocop:disable Style/MultipleComparison
      end
      DumpFibers.each(@dump) { |thread, fiber, depth, from, to| add_fiber(thread, fiber, depth, from, to) }
      @trace.close
      nil
    end

    private

    def name(thread) = "thread #{thread}#{@dump.threads.fetch(thread).name&.then { |name| " (#{name})" }}"

    def add_threads
      spans = @outline.spans.group_by(&:thread)
      @fiber_tracks = {}
      @state_tracks = @dump.threads.to_h do |thread, _|
        track = @trace.track(name(thread))
        Spans.rows(spans.fetch(thread, [])).each { |row| add_spans(@trace.track("#{name(thread)}: spans"), row) }
        @fiber_tracks[thread] = @trace.track("#{name(thread)}: fibers") if @outline.fibers?(thread)
        [thread, track]
      end
    end

    def add_spans(track, row)
      row.each do |span, depth|
        args = { lead_in_ns: span.lead_in.nonzero?, partial: span.partial || nil }
        @trace.slice(track, @trace.label("span", @outline.name(span), **args), span.from, span.to, depth)
      end
    end

    def add_fiber(thread, fiber, depth, from, to)
      @trace.slice(@fiber_tracks.fetch(thread), @trace.label("fiber", "fiber #{fiber}"), from, to, depth)
    end

    def add_hold(thread, from, to)
      track = @gvl_tracks.fetch(@dump.threads.fetch(thread).ractor)
      @trace.slice(track, @labels[thread] ||= @trace.label("gvl", name(thread)), [from, @held_until[track]].max, to)
      @held_until[track] = to
    end

    def state_label(state, detail, site, waker)
      @labels[[state, detail, site, waker]] ||= begin
        at = @sites[site]&.then { |location| Output::Notation.location(location) }
        let_go = detail if at && state == :running
        @trace.label(state.to_s, state_name(state, detail), let_go:, at:, woken_by: waker && name(waker))
      end
    end

    def state_name(state, detail)
      case state
      when :running then "running"
      when :gvl_wait then "GVL wait"
      when :gc then detail == :stopped ? "GC of another Ractor" : "GC"
      else "blocked: #{detail}"
      end
    end
  end
end
