// Draws the lanes: how far the history is summarised, the GC's pauses, then each thread's states, spans and fibers.
/* global Viewport, firstIndex */
/* exported Timeline */

const ROW_HEIGHT = 17;
const LANE_GAP = 7;
const GUTTER = 170;
// In a column of pixels that has many bars, each of these gets its share of the height, from the bottom up.
const STACK = ["running", "gc", "pause", "gvl_wait", "blocked", "span", "fiber", "history"];
const paintOf = (type) => ({ pause: "gc", history: "blocked" })[type] ?? type;

class Timeline extends Viewport {
  constructor(box, lanes, length) {
    super(box, GUTTER);
    this.lanes = lanes;
    this.rows = [];
    let y = LANE_GAP / 2;
    const groups = [{ title: "History", tracks: lanes.history }, { title: "GC pauses", tracks: lanes.pauses }, ...lanes.threads];
    for (const thread of groups.filter(({ tracks }) => tracks.some((track) => track.size > 0))) {
      thread.tracks.forEach((track, index) => this.rows.push({ thread, track, y: y + index * ROW_HEIGHT, leads: index === 0 }));
      y += thread.tracks.length * ROW_HEIGHT + LANE_GAP;
    }
    this.setHeight(y);
    this.setExtent(length);
  }

  // Marks a range of one thread's time, and with `zoom` brings it into view.
  choose(threadId, from, to, zoom) {
    this.chosen = { threadId, from, to };
    this.redraw();
    const lead = this.rows.find((row) => row.thread.id === threadId);
    if (!zoom || !lead) return;
    this.focus(from, to);
    const { scrollTop, clientHeight } = this.box;
    if (lead.y < scrollTop || lead.y + 4 * ROW_HEIGHT > scrollTop + clientHeight) this.box.scrollTop = lead.y - clientHeight / 3;
  }

  focus(from, to) {
    this.show(from - (to - from) / 10, to + (to - from) / 10);
  }

  rowAt(y) {
    return firstIndex(0, this.rows.length, (index) => this.rows[index].y + ROW_HEIGHT > y);
  }

  paint(top, bottom) {
    for (const row of this.rows.slice(this.rowAt(top), this.rowAt(bottom) + 1)) {
      const y = Math.round(row.y);
      if (row.leads) this.write("ink", row.thread.title, 0, y + ROW_HEIGHT / 2, GUTTER - 8);
      if (row.leads && row !== this.rows[0]) this.fill("rule", 0, y - 4, this.width, 1);
      this.paintTrack(row.track, y);
      if (this.chosen && this.chosen.threadId === row.thread.id) this.paintChosen(row, y);
    }
  }

  paintChosen(row, y) {
    const [left, right] = this.edges(this.chosen.from, this.chosen.to);
    if (right < left) return;
    for (const x of [left - 1, right - 1]) this.fill("accent", x, y - 2, 2, ROW_HEIGHT + 2);
    if (row.leads) this.fill("accent", left, y - 3, right - left, 2);
    if (row.track === row.thread.tracks.at(-1)) this.fill("accent", left, y + ROW_HEIGHT - 1, right - left, 2);
  }

  paintTrack(track, y) {
    const layers = track.kinds.map(([type]) => STACK.indexOf(type));
    const slivers = STACK.map(() => new Float32Array(this.width + 1));
    for (let i = track.after(this.from); i < track.size && track.from[i] < this.to; i++) {
      const left = Math.max(this.x(track.from[i]), GUTTER);
      const right = Math.min(this.x(track.to[i]), this.width);
      if (right - left >= 2) {
        this.paintBar(track.bar(i), left, right, y);
        continue;
      }
      for (let x = Math.floor(left); x <= right; x++) {
        slivers[layers[track.kind[i]]][x] += Math.min(right, x + 1) - Math.max(left, x);
      }
    }
    this.paintSlivers(slivers, y + ROW_HEIGHT - 1);
  }

  paintBar(bar, left, right, y) {
    const parted = (bar.type === "span" || bar.type === "fiber") && right - left > 4;
    this.context.globalAlpha = bar.summarised ? 0.5 : 1;
    this.fill(paintOf(bar.type), left, y, right - left - (parted ? 1 : 0), ROW_HEIGHT - 1);
    this.context.globalAlpha = 1;
    this.write(bar.type === "blocked" ? "faint" : "ink", this.lanes.label(bar), left + 4, y + ROW_HEIGHT / 2, right - left - 8);
  }

  // However thin, a bar is at least two pixels high, so that none is missed. Columns of one height are drawn as one.
  paintSlivers(slivers, bottom) {
    let floors = new Uint8Array(this.width + 1);
    slivers.forEach((shares, layer) => {
      const tops = floors.map((floor, x) => Math.min(floor + (shares[x] && Math.max(Math.round(shares[x] * (ROW_HEIGHT - 1)), 2)), ROW_HEIGHT - 1));
      this.context.fillStyle = this.paints[paintOf(STACK[layer])];
      for (let left = GUTTER, x = left + 1; x <= this.width; x++) {
        if (x < this.width && tops[x] === tops[left] && floors[x] === floors[left]) continue;
        if (tops[left] > floors[left]) this.context.fillRect(left, bottom - tops[left], x - left, tops[left] - floors[left]);
        left = x;
      }
      floors = tops;
    });
  }

  pick(x, y) {
    const row = this.rows[this.rowAt(y)];
    if (!row || y < row.y) return undefined;
    if (x < GUTTER) return { lines: [row.thread.title, ...(row.thread.ractor === undefined ? [] : [`Ractor ${row.thread.ractor}`])] };
    const time = this.time(x);
    const bar = row.track.at(time) ?? row.track.at(time, 2 / this.scale);
    return bar && {
      lines: this.lanes.describe(bar, row.thread, Math.min(Math.max(time, bar.from), bar.to - 1)),
      click: () => this.focus(bar.from, bar.to),
    };
  }
}
