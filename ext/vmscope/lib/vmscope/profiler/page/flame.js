// The flame graph of one thread's call tree.
/* global Viewport, duration, firstIndex, percent, plural */
/* exported Flame, readTree */

const LEVEL_HEIGHT = 19;

// The nodes at each depth, from left to right, each with the `start` of its box.
function readTree(thread, next) {
  const path = [];
  for (let i = 0; i < thread.nodeCount; i++) {
    const depth = next();
    path[depth] = {
      entry: thread.entries[next()], calls: next(), inclusive: next(), exclusive: next(), gvlWait: next(), gc: next(),
      start: 0, children: [],
    };
    path[depth - 1]?.children.push(path[depth]);
  }
  const levels = [];
  for (let level = path.slice(0, 1); level.length > 0; level = level.flatMap((node) => node.children)) {
    levels.push(level);
    for (const { start, children } of level) {
      let left = start;
      for (const child of children.sort((a, b) => b.inclusive - a.inclusive)) {
        child.start = left;
        left += child.inclusive;
      }
    }
  }
  return levels;
}

class Flame extends Viewport {
  // isMarked(entry) says whether a method stands out. choose(entry) is called on a click.
  constructor(box, isMarked, choose) {
    super(box, 0);
    this.isMarked = isMarked;
    this.choose = choose;
  }

  load(thread) {
    this.thread = thread;
    this.setHeight(thread.levels.length * LEVEL_HEIGHT + 2);
    this.setExtent(thread.total);
    this.box.scrollTop = 0;
  }

  paint(top, bottom) {
    const first = Math.floor(top / LEVEL_HEIGHT);
    this.thread.levels.slice(first, Math.ceil(bottom / LEVEL_HEIGHT)).forEach((level, offset) => {
      let painted = -1;
      for (let i = this.endingAfter(level, this.from); i < level.length && level[i].start < this.to; i++) {
        // Of the boxes that end in one pixel, only the first is drawn.
        const right = Math.floor(this.x(level[i].start + level[i].inclusive));
        if (right > painted) this.paintNode(level[i], (first + offset) * LEVEL_HEIGHT + 2);
        painted = right;
      }
    });
  }

  // A method's own time is the part of its box with nothing below, so its GVL wait and GC go at the right.
  paintNode({ entry, start, inclusive, gvlWait, gc }, y) {
    const end = start + inclusive;
    const [left, right] = this.edges(start, end);
    const paint = this.isMarked(entry) ? "running" : entry.isNative ? "fiber" : "span";
    this.fill(paint, left, y, Math.max(right - left, 0.5), LEVEL_HEIGHT - 1);
    for (const [part, from, to] of [["gvl_wait", end - gc - gvlWait, end - gc], ["gc", end - gc, end]]) {
      const [partLeft, partRight] = this.edges(from, to);
      if (partRight > partLeft) this.fill(part, partLeft, y, partRight - partLeft, LEVEL_HEIGHT - 1);
    }
    if (right - left > 3) this.fill("card", right - 1, y, 1, LEVEL_HEIGHT - 1);
    this.write("ink", entry.name, left + 4, y + LEVEL_HEIGHT / 2, right - left - 8);
  }

  endingAfter(level, time) {
    return firstIndex(0, level.length, (i) => level[i].start + level[i].inclusive > time);
  }

  pick(x, y) {
    const level = this.thread.levels[Math.floor((y - 2) / LEVEL_HEIGHT)] ?? [];
    const node = level[this.endingAfter(level, this.time(x))];
    if (!node || node.start > this.time(x)) return undefined;
    const share = (label, ns) => `${label}: ${duration(ns)} (${percent(ns, this.thread.total)})`;
    const lines = [
      node.entry.name,
      node.entry.place,
      node.calls > 0 ? plural(node.calls, "call") : "Its fiber was resumed here, after the call was made elsewhere",
      share("Inclusive", node.inclusive),
      share("Exclusive", node.exclusive),
      node.gvlWait > 0 && share("  GVL wait", node.gvlWait),
      node.gc > 0 && share("  GC", node.gc),
    ];
    const click = () => {
      this.show(node.start, node.start + node.inclusive);
      this.choose(node.entry);
    };
    return { lines: lines.filter(Boolean), click };
  }
}
