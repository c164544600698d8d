// The first screen, the charts and the tables of a report.
const dark = matchMedia("(prefers-color-scheme: dark)");

function heatCell(number) {
  const cell = data.cells[number];
  if (!cell) return make("td", {}, "–");
  const figure = make("b", {}, cell.share === null ? "unavailable" : `${Math.round(100 * cell.share)}% `);
  const parts = [make("span", {}, figure, make("small", {}, cell.interval)), make("small", {}, cell.counts)];
  const mark = link(address("runs", { cell: number }), parts);
  Object.assign(mark, { className: cell.share === null ? "unavailable" : "", title: cell.figure, ariaLabel: `${cell.title}: ${cell.figure}` });
  mark.style.setProperty("--share", `${100 * cell.share}%`);
  return make("td", {}, mark);
}

function heatMap([solver, rows]) {
  const head = make("tr", {}, make("td", {}), data.conditions.map((name) => make("th", { scope: "col" }, name)));
  const body = rows.map(([family, cells]) => make("tr", {}, make("th", { scope: "row" }, family), cells.map(heatCell)));
  return make("div", {}, make("table", { className: "heat" }, make("caption", {}, solver), make("thead", {}, head), make("tbody", {}, body)));
}

async function draw(element) {
  const colour = (name) => getComputedStyle(element).getPropertyValue(name);
  const [ink, line] = [colour("--faint"), colour("--line")];
  const words = { labelColor: ink, titleColor: ink, gridColor: line, domainColor: line, tickColor: line };
  const config = { background: null, font: "system-ui, sans-serif", view: { stroke: null }, axis: words, legend: { ...words, symbolFillColor: ink }, title: { color: colour("--ink") }, text: { color: ink } };
  const spec = { ...element.spec, width: element.clientWidth, autosize: { type: "fit-x", contains: "padding" } };
  // `ast` has expressions interpreted, since the page's policy forbids compiling them.
  const options = { actions: false, ast: true, renderer: "svg", config, tooltip: { theme: dark.matches ? "dark" : "light" } };
  element.drawn?.finalize();
  element.drawn = await vegaEmbed(element, spec, options);
  element.drawn.view.addEventListener("click", (_, item) => item?.datum?.address && (location.hash = item.datum.address));
}

const whenSeen = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      whenSeen.unobserve(target);
      draw(target);
    }
  },
  { rootMargin: "200px" },
);

function chart(spec) {
  const element = make("div", { className: "chart", spec });
  element.style.minHeight = `${spec.height + 30}px`;
  whenSeen.observe(element);
  return element;
}

// The same marks as links, for the keyboard and for screen readers.
function marksTable(specs) {
  const marks = specs.flatMap((spec) => spec.data.values);
  return folded("As a table", () => table(["mark", "figure"], marks, (it) => [it.address ? link(it.address, it.title) : it.title, it.figure]));
}

function figureView({ title, note: words, legend, specs }) {
  const swatch = ([name, colour]) => make("span", {}, make("span", { style: `color: ${colour}` }, "● "), name);
  const key = make("p", { className: "note legend" }, Object.entries(legend).map(swatch));
  const charts = make("div", { className: specs.length > 1 ? "grid small" : "" }, specs.map(chart));
  return section(title, note(words), key, charts, marksTable(specs));
}

function redrawCharts() {
  for (const element of document.getElementsByClassName("chart")) whenSeen.observe(element);
}

function overviewView() {
  return [
    make("h1", {}, "What each solver knows, does with a plan, and does alone"),
    note(data.preamble.join(" ")),
    make("div", { className: "grid" }, data.heatMaps.map(heatMap)),
    note(data.heatNote),
    make("div", { className: "grid halves" }, data.figures.map(figureView)),
  ];
}

function tablesView() {
  const cellsOf = ([cell, [first, ...rest]]) => [cell === null ? first : link(address("runs", { cell }), first), ...rest];
  return [make("h1", {}, "Tables"), data.tables.map((it) => section(it.title, note(it.note), table(it.heading, it.rows, cellsOf)))];
}
