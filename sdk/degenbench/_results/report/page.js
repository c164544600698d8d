"use strict";
const { summary, runs } = JSON.parse(document.getElementById("data").textContent);
const overview = document.getElementById("overview");
const detail = document.getElementById("detail");
const ROWS_AT_ONCE = 200;
const LONG = 40;

// Strings become text nodes, so nothing from a run is ever read as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const link = (address, words) => make("a", { href: `#${address}` }, words);
const note = (words) => make("p", { className: "note" }, words);

// Each row is an address, or null, and its words.
function table(heading, rows) {
  const body = make("tbody", {});
  const more = make("button", { onclick: showMore });
  function showMore() {
    for (const [address, words] of rows.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE)) {
      const row = body.insertRow();
      words.forEach((word, column) => {
        const content = column === 0 && address ? link(address, word) : word;
        const cell = make("td", { className: word.length > LONG ? "long" : "" }, content);
        if (word === "passed" || word === "failed") cell.dataset.word = word;
        row.append(cell);
      });
    }
    more.textContent = `Show more (${(rows.length - body.rows.length).toLocaleString()} left)`;
    more.hidden = body.rows.length === rows.length;
  }
  showMore();
  const head = make("thead", {}, make("tr", {}, ...heading.map((word) => make("th", {}, word))));
  return make("div", { className: "scroll" }, make("table", {}, head, body), more);
}

function cellView(cell) {
  const rows = runs
    .map((run, number) => [run, number])
    .filter(([run]) => cell.parts.includes(run.cell))
    .map(([run, number]) => [`run/${number}`, [run.name, run.task, run.outcome, run.stop, run.cause]]);
  return [
    link("", "Overview"),
    make("h1", {}, cell.title),
    table(["run", "task", "outcome", "stop", "cause"], rows),
  ];
}

function runView(run) {
  const parts = [
    run.cell === null ? link("", "Overview") : link(`cell/${run.cell}`, summary.cells[run.cell].title),
    make("h1", {}, run.name),
    make("p", {}, `Task ${run.task}: ${run.outcome}. Stop: ${run.stop}. ${run.cause}`),
  ];
  if (run.checks?.length) {
    const rows = run.checks.map((words) => [null, words]);
    parts.push(make("h2", {}, "Checks"), table(["check", "status", "expected", "observed", "hint"], rows));
  }
  const steps = make("ol", {});
  for (const [source, pieces] of run.steps ?? []) {
    const shown = pieces.flatMap(([label, text]) => [make("h3", {}, label), make("pre", {}, text)]);
    steps.append(make("li", {}, make("strong", {}, source), ...shown));
  }
  return [...parts, make("h2", {}, "Steps"), run.steps ? steps : note(run.note)];
}

let placeInOverview = 0;
function show() {
  const [, kind, number] = location.hash.match(/^#(cell|run)\/(\d+)$/) ?? [];
  const found = kind && (kind === "cell" ? summary.cells : runs)[number];
  if (!overview.hidden) placeInOverview = scrollY;
  overview.hidden = Boolean(found);
  detail.hidden = !found;
  detail.replaceChildren(...(found ? (kind === "cell" ? cellView : runView)(found) : []));
  scrollTo(0, found ? 0 : placeInOverview);
}

const preamble = document.getElementById("preamble");
preamble.append(...summary.preamble.map((line) => make("p", {}, line)));
preamble.firstChild.className = preamble.dataset.visibility;
for (const each of summary.tables) {
  const rows = each.rows.map(([cell, words]) => [cell === null ? null : `cell/${cell}`, words]);
  overview.append(make("section", {}, make("h2", {}, each.title), note(each.note), table(each.heading, rows)));
}
for (const point of document.querySelectorAll("svg [data-cell]")) {
  point.addEventListener("click", () => (location.hash = `cell/${point.dataset.cell}`));
}
addEventListener("hashchange", show);
show();
