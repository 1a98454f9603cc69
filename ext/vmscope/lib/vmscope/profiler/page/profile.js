// The profile's page: the choice of thread and method, and the tables.
/* global Flame, Listing, byId, count, duration, element, heat, plural, readTree, row, start */

const FIRST_ROWS = 200;

class Profile {
  constructor({ threads, files, byLine }, next) {
    for (const thread of threads) {
      this.link(thread, files);
      thread.levels = readTree(thread, next);
      byId("thread").append(element("option", {}, `${thread.name} (${duration(thread.total)})`));
    }
    this.filter = "";
    this.order = { key: "exclusive", sign: -1 };
    this.listing = new Listing(files, byLine);
    const isMarked = (entry) => (this.filter ? this.matches(entry) : entry === this.chosen);
    this.flame = new Flame(byId("chart"), isMarked, (entry) => this.choose(entry));

    byId("thread").onchange = (event) => this.load(threads[event.target.selectedIndex]);
    byId("more").onclick = () => this.listEntries(Infinity);
    byId("filter").oninput = (event) => {
      this.filter = event.target.value.toLowerCase();
      this.listEntries();
      this.flame.redraw();
    };
    for (const heading of byId("entries").tHead.rows[0].cells) heading.onclick = () => this.sortBy(heading.dataset.key);
    this.load(threads[0]);
  }

  link({ entries }, files) {
    for (const entry of entries) {
      entry.isNative = entry.file === null && entry.callers.length > 0;
      entry.place = entry.isNative ? "C method" : [files[entry.file]?.path, entry.line].filter(Boolean).join(":");
      entry.callees = [];
    }
    for (const entry of entries) {
      entry.callers = entry.callers.map(([index, calls, inclusive]) => {
        entries[index].callees.push({ entry, calls, inclusive });
        return { entry: entries[index], calls, inclusive };
      });
    }
  }

  load(thread) {
    this.thread = thread;
    byId("facts").textContent = [
      `${duration(thread.total)} in all`,
      plural(thread.entries.reduce((sum, entry) => sum + (entry.callers.length > 0 ? entry.calls : 0), 0), "call"),
      `GVL wait ${duration(thread.gvlWait)}`,
      `GC ${duration(thread.gc)}`,
      `${duration(thread.overhead)} of overhead taken out`,
    ].join(" · ");
    this.flame.load(thread);
    this.listing.load(thread);
    this.listEntries();
    this.choose(thread.entries[0]);
  }

  matches(entry) {
    return entry.name.toLowerCase().includes(this.filter);
  }

  sortBy(key) {
    const usual = key === "name" ? 1 : -1;
    this.order = { key, sign: key === this.order.key ? -this.order.sign : usual };
    this.listEntries();
  }

  listEntries(limit = FIRST_ROWS) {
    const table = byId("entries");
    const { key, sign } = this.order;
    const entries = this.thread.entries.filter((entry) => this.matches(entry));
    entries.sort((a, b) => sign * (key === "name" ? a.name.localeCompare(b.name) : a[key] - b[key]));
    for (const heading of table.tHead.rows[0].cells) {
      heading.ariaSort = heading.dataset.key !== key ? null : sign > 0 ? "ascending" : "descending";
    }
    this.rows = new Map();
    table.tBodies[0].replaceChildren();
    for (const entry of entries.slice(0, limit)) {
      const times = [entry.exclusive, entry.inclusive, entry.gvlWait, entry.gc].map((ns) => duration(ns));
      const made = row(table, [entry.name, count(entry.calls), ...times], () => this.choose(entry));
      heat(made.cells[2], entry.exclusive, this.thread.total);
      heat(made.cells[3], entry.inclusive, this.thread.total);
      made.ariaCurrent = entry === this.chosen;
      this.rows.set(entry, table.tBodies[0].appendChild(made));
    }
    Object.assign(byId("more"), { hidden: entries.length <= limit, textContent: `Show all ${count(entries.length)}` });
  }

  choose(entry) {
    for (const [listed, made] of this.rows) made.ariaCurrent = listed === entry;
    this.chosen = entry;
    byId("method").textContent = entry.name;
    byId("place").textContent = entry.place;
    this.listCalls(byId("callers"), entry.callers);
    this.listCalls(byId("callees"), entry.callees);
    if (entry.file !== null) this.listing.show(entry.file, entry.line ?? undefined);
    this.flame.redraw();
  }

  listCalls(table, edges) {
    table.hidden = edges.length === 0;
    table.tBodies[0].replaceChildren();
    for (const { entry, calls, inclusive } of edges.sort((a, b) => b.inclusive - a.inclusive)) {
      const made = row(table, [entry.name, count(calls), duration(inclusive)], () => this.choose(entry));
      heat(made.cells[2], inclusive, this.chosen.inclusive);
      table.tBodies[0].append(made);
    }
  }
}

start((data, next) => new Profile(data, next));
