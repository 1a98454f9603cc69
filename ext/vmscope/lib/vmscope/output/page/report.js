// The tables of the report, and their link to the timeline.
/* global Lanes, Timeline, byId, count, duration, element, percent, row, start */

const STATES = { running: "running", gvl_wait: "GVL wait", gc: "GC", blocked: "blocked" };

// A bar that divides a time among the four states.
function mix(time) {
  const bar = element("div", { role: "img" });
  const words = [];
  for (const [state, name] of Object.entries(STATES)) {
    const share = percent(time[`${state}_ns`], time.wall_ns);
    bar.appendChild(element("span", { className: state })).style.width = share;
    words.push(`${name} ${share}`);
  }
  if (time.off_cpu_ns > 0) words[0] += ` (${percent(time.off_cpu_ns, time.wall_ns)} off the CPU)`;
  return Object.assign(bar, { title: words.join(", "), ariaLabel: words.join(", ") });
}

function part({ ns, state, text, meanwhile = [] }) {
  const inner = meanwhile.map((other) => part({ ...other, text: `which was ${other.text}` }));
  const item = element("li", { className: state ?? "" }, element("b", {}, duration(ns)), element("span", {}, text));
  if (inner.length) item.append(element("ul", { className: "parts" }, ...inner));
  return item;
}

// A section with nothing to show is hidden.
function fill(container, children, section = container.closest("section")) {
  for (const child of children) container.append(child);
  section.hidden = children.length === 0;
}

function showSlowest(spans, timeline) {
  const table = byId("slowest");
  const choose = (index, zoom) => {
    const span = spans[index];
    rows.forEach((other, i) => (other.ariaCurrent = String(i === index)));
    byId("chosen").textContent = span.heading;
    byId("parts").replaceChildren(...span.parts.map(part));
    byId("span-lines").replaceChildren(...span.lines.map(part));
    byId("span-lines").parentNode.hidden = span.lines.length === 0;
    timeline.choose(span.thread, span.from, span.to, zoom);
  };
  const rows = spans.map((span, index) => row(table, [span.name, duration(span.to - span.from), mix(span.time)], () => choose(index, true)));
  fill(table.tBodies[0], rows, byId("spans"));
  if (spans.length) choose(0, false);
}

function showNames(names) {
  const table = byId("names");
  const times = (name) => [name.p50_ns, name.p90_ns, name.p99_ns, name.max_ns].map((ns) => duration(ns));
  fill(table.tBodies[0], names.map((name) => row(table, [name.name, count(name.count), ...times(name), mix(name)])));
}

start((data, next) => {
  byId("facts").textContent = data.facts;
  showSlowest(data.slowest, new Timeline(byId("timeline"), new Lanes(data, next), data.length));
  showNames(data.spanNames);
  fill(byId("lines"), data.lines.map(part));
  fill(byId("holders"), data.holders.map((holder) => part({ ...holder, state: "gvl_wait" })));
});
