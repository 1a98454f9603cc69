// The source of one file, with one thread's counts and times beside it.
/* global byId, count, duration, element, row */
/* exported Listing, heat */

// Puts a bar behind a cell.
function heat(cell, part, whole) {
  cell.classList.add("heat");
  cell.style.setProperty("--share", `${whole && (100 * part) / whole}%`);
}

class Listing {
  constructor(files, byLine) {
    this.files = files;
    this.byLine = byLine;
    this.table = byId("source");
    this.table.classList.toggle("no-lines", !byLine);
    byId("file").onchange = () => this.show(Number(byId("file").value));
  }

  load(thread) {
    this.notes = new Map();
    this.shown = null;
    for (const entry of thread.entries) {
      if (entry.file === null) continue;
      const note = this.note(entry.file, entry.line ?? 0);
      note.calls += entry.calls;
      note.exclusive += entry.exclusive;
    }
    for (const [file, line, hits, time] of thread.lines) Object.assign(this.note(file, line), { hits, time });

    const totals = [...this.notes].map(([file, notes]) => [file, this.total(notes)]).sort((a, b) => b[1] - a[1]);
    byId("file").replaceChildren();
    for (const [value, ns] of totals) byId("file").append(element("option", { value }, `${this.files[value].path} (${duration(ns)})`));
    byId("listing").hidden = totals.length === 0;
    if (totals.length > 0) this.show(totals[0][0]);
  }

  note(file, line) {
    if (!this.notes.has(file)) this.notes.set(file, new Map());
    const notes = this.notes.get(file);
    if (!notes.has(line)) notes.set(line, { calls: 0, exclusive: 0, hits: 0, time: 0 });
    return notes.get(line);
  }

  cost(note) {
    return this.byLine ? note.time : note.exclusive;
  }

  total(notes) {
    return [...notes.values()].reduce((sum, note) => sum + this.cost(note), 0);
  }

  // Goes to a line, or else to the file's dearest.
  show(file, line) {
    if (file !== this.shown) this.list(file);
    line ??= [...this.notes.get(file)].sort((a, b) => this.cost(b[1]) - this.cost(a[1]))[0][0];
    this.table.querySelector("[aria-current]")?.removeAttribute("aria-current");
    this.rows.get(line).ariaCurrent = "true";
    this.table.parentElement.scrollTop = this.rows.get(line).offsetTop - 80;
  }

  // A line that has figures is listed even if the file lacks it.
  list(file) {
    const { text = [], missing } = this.files[file];
    const notes = this.notes.get(file);
    const total = this.total(notes);
    const numbers = [...new Set([...text.map((_, i) => i + 1), ...notes.keys()])].sort((a, b) => a - b);
    const figures = (times, ns) => (times || ns ? [count(times), duration(ns)] : ["", ""]);
    this.shown = byId("file").value = file;
    byId("missing").textContent = missing ? `The source is not shown: ${missing}.` : "";
    this.rows = new Map();
    this.table.tBodies[0].replaceChildren();
    for (const number of numbers) {
      const note = notes.get(number);
      const cells = [...figures(note?.calls, note?.exclusive), ...figures(note?.hits, note?.time), number, text[number - 1] ?? ""];
      this.rows.set(number, this.table.tBodies[0].appendChild(row(this.table, cells)));
      if (note) heat(this.rows.get(number).cells[this.byLine ? 3 : 1], this.cost(note), total);
    }
  }
}
