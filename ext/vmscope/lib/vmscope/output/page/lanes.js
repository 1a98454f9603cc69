// The tracks of the timeline, as page_lanes.rb packed them, and what their bars say.
/* global duration, firstIndex, plural */
/* exported Lanes */

class Track {
  constructor(size, next, kinds) {
    this.size = size;
    this.kinds = kinds;
    for (const column of ["from", "to", "second"]) this[column] = new Float64Array(size);
    this.kind = new Uint8Array(size);
    this.first = new Uint32Array(size);
    for (let i = 0, time = 0; i < size; i++) {
      this.from[i] = time += next();
      this.to[i] = time += next();
      this.kind[i] = next();
      this.first[i] = next();
      this.second[i] = next();
    }
  }

  type(index) {
    return this.kinds[this.kind[index]][0];
  }

  // The index of the first bar that ends after this time.
  after(time) {
    return firstIndex(0, this.size, (index) => this.to[index] > time);
  }

  bar(index) {
    const [type, detail, summarised] = this.kinds[this.kind[index]];
    return { type, detail, summarised, from: this.from[index], to: this.to[index], first: this.first[index], second: this.second[index] };
  }

  // The bar at this time, or else one within `slack` of it.
  at(time, slack = 0) {
    const index = this.after(time);
    if (index < this.size && this.from[index] <= time + slack) return this.bar(index);
    return index > 0 && this.to[index - 1] > time - slack ? this.bar(index - 1) : undefined;
  }
}

class Lanes {
  constructor(data, next) {
    const read = (sizes) => sizes.map((size) => new Track(size, next, data.kinds));
    this.names = data.names;
    this.sites = data.sites;
    this.summarised = data.summarised;
    this.history = read(data.history);
    this.pauses = read(data.pauses);
    this.threads = data.lanes.map(({ id, name, ractor, tracks: sizes }) => {
      const [samples, ...tracks] = read(sizes);
      return { id, ractor, title: name === null ? `thread ${id}` : `${id} ${name}`, samples, tracks };
    });
  }

  label({ type, detail, first }) {
    switch (type) {
      case "span": return this.names[first];
      case "history": return this.summarised;
      case "fiber": return `fiber ${first}`;
      case "pause": return `${detail} GC`;
      case "gc": return detail === "stopped" ? "GC of another Ractor" : "GC";
      case "gvl_wait": return "GVL wait";
      case "blocked": return detail === "unknown" ? "blocked" : detail;
      default: return type;
    }
  }

  // The lines of a bar's tooltip, with the pointer at `time`.
  describe(bar, thread, time) {
    const label = bar.type === "blocked" ? `blocked: ${bar.detail}` : this.label(bar);
    const length = bar.to - bar.from;
    const when = bar.summarised ? "in all, somewhere near here (summarised history)" : `from ${duration(bar.from, length / 10)}`;
    return [label, `${duration(length)}, ${when}`, ...this.details(bar, thread, time)].filter(Boolean);
  }

  details(bar, thread, time) {
    const { type, detail, first, second } = bar;
    const site = this.sites[first];
    switch (type) {
      case "span": return [second > 0 && `${duration(second)} of it before the handler`, detail && "Only partly in the dump"];
      case "fiber": return [`Depth ${second}`];
      case "pause": return [`Paid by ${this.actor(this.threads[second], time)}`, site && `Started at ${site}`];
      case "gc": return [site && `Started at ${site}`];
      case "running": return [this.sample(bar, thread, time)];
      case "history": return [];
      case "blocked": return [site && `At ${site}`, second > 0 && `Woken by ${this.actor(this.threads[second - 1], time, "which here is in")}`];
      default: return bar.summarised ? [] : this.holder(thread, time);
    }
  }

  // The sample of this bar that is nearest to the pointer.
  sample(bar, { samples }, time) {
    const index = samples.after(time);
    const distance = (sample) => Math.max(sample.from - time, time - sample.to);
    const [nearest] = [index - 1, index].filter((i) => i >= 0 && i < samples.size).map((i) => samples.bar(i))
      .filter((sample) => sample.first && sample.to >= bar.from && sample.from <= bar.to)
      .sort((one, other) => distance(one) - distance(other));
    return nearest ? `${plural(nearest.second, "sample")} near here at ${this.sites[nearest.first]}` : "Line unknown";
  }

  holder(waiter, time) {
    for (const thread of this.threads) {
      const bar = thread.ractor === waiter.ractor && thread.tracks[0].at(time);
      if (!bar?.summarised && (bar?.type === "running" || bar?.type === "gc")) {
        return [`Here it is held ${bar.type === "gc" ? "in GC " : ""}by ${this.actor(thread, time)}`, ...this.details(bar, thread, time)];
      }
    }
    return [this.history[0].at(time) ? "The holder is not known" : "Here it is changing hands"];
  }

  // Spans of several fibers can be open at once, so all are named.
  actor(thread, time, within = "in") {
    const spans = thread.tracks.map((track) => track.at(time)).filter((bar) => bar?.type === "span");
    const names = spans.slice(0, 3).map((bar) => `"${this.label(bar)}"`).concat(spans.length > 3 ? ["…"] : []);
    return `${thread.title.startsWith("thread") ? "" : "thread "}${thread.title}${spans.length ? `, ${within} ${names.join(", ")}` : ""}`;
  }
}
