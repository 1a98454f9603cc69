# frozen_string_literal: true

require "vmscope/dump/fibers"
require "vmscope/dump/outline"
require "vmscope/output/rows"
require "vmscope/dump/sites"
require "vmscope/output/page_track"
require "vmscope/report"

module VMScope
  # A dump as the tracks of the timeline. A bar's kind is an index into a table of [type, detail].
  #
  #   type                            detail                 first         second
  #   running, gc, gvl_wait, blocked  as Report::Intervals'  site          the waker's lane + 1, or 0
  #   span                            partial, or nil        name's index  lead-in
  #   fiber                           nil                    its number    depth
  #   pause                           major or minor         site          the collector's lane
  class PageLanes
    # One thread's tracks. Spans are by row, and fibers by depth.
    Lane = Struct.new(:index, :states, :spans, :fibers)

    def initialize(dump)
      @dump = dump
      @lanes = dump.threads.keys.sort.each_with_index.to_h { |id, index| [id, Lane.new(index, new_track, [], {})] }
      @sites = DumpSites.new(dump)
      @kinds = []
      @kind_indexes = Hash.new { |indexes, type| indexes[type] = {} }
      @outline = DumpOutline.new(dump)
      @pauses = []
      read
    end

    # Each track is given by its number of bars, and the bars are in #numbers in the same order.
    def to_h
      { kinds: @kinds, names: @outline.names.map { plain(_1) }, pauses: @pauses.map(&:size),
        lanes: @lanes.map { |id, lane| describe(@dump.threads.fetch(id), lane) },
        sites: @sites.to_a.map { |site| site && Output::Notation.location(site) } }
    end

    def numbers = (@pauses + @lanes.values.flat_map { |lane| tracks(lane) }).map(&:bytes).join

    private

    def plain(text) = text && Output::Notation.plain(text)
    def new_track = Output::PageTrack.new(@dump.start_ns)
    def tracks(lane) = [lane.states, *lane.spans, *lane.fibers.sort.map(&:last)]
    def kind(type, detail = nil) = @kind_indexes[type][detail] ||= (@kinds << [type, detail]).size - 1

    def describe(thread, lane)
      { id: thread.id, name: plain(thread.name), ractor: thread.ractor, tracks: tracks(lane).map(&:size) }
    end

    def add_states
      Report::Intervals.each(@dump) do |id, state, from, to, detail, location, waker| # rubocop:disable Metrics/ParameterLists
        woken_by = waker ? @lanes.fetch(waker).index + 1 : 0
        @lanes.fetch(id).states.add(from, to, kind(state, detail), @sites.number(location), woken_by)
      end
    end

    def add_fibers
      DumpFibers.each(@dump) do |id, fiber, depth, from, to|
        (@lanes.fetch(id).fibers[depth] ||= new_track).add(from, to, kind(:fiber), fiber, depth)
      end
    end

    def read
      add_states
      add_fibers if @outline.any_fibers?
      @outline.spans.group_by(&:thread).each { |id, spans| add_spans(@lanes.fetch(id).spans, spans) }
      add_pauses(@outline.pauses)
    end

    def add_spans(tracks, spans)
      Output::Rows.each(spans) do |span, row|
        kind = kind(:span, span.partial ? :partial : nil)
        (tracks[row] ||= new_track).add(span.from, span.to, kind, span.name_index, span.lead_in)
      end
    end

    def add_pauses(pauses)
      Output::Rows.each(pauses) do |pause, row|
        kind = kind(:pause, pause.major ? :major : :minor)
        site = @sites.number(pause.location)
        (@pauses[row] ||= new_track).add(pause.from, pause.to, kind, site, @lanes.fetch(pause.thread).index)
      end
    end
  end
  private_constant :PageLanes
end
