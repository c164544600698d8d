// The list of runs. All of its filters are in its address.
const NO_CELL = { solver: "unknown", family: "unknown", preset: "unknown", condition: "unknown" };
const allRuns = (data.runs ?? []).map(([name, cell, task, ending, stop, cause, progress, usd, checks, mechanisms], id) => {
  const [outcome, about] = [data.words[ending], data.cells[cell] ?? NO_CELL];
  return { id, name, cell, task, outcome, stop: data.words[stop], cause: data.words[cause], progress, usd, about, check: data.words[checks], mechanism: data.words[mechanisms] };
});
const itemOf = (list) => (place) => (/^\d+$/.test(place) ? list[place] : undefined);
const [runAt, cellAt] = [allRuns, data.cells].map(itemOf);
const ofCell = (name) => (run) => [run.about[name]];
const FILTERS = {
  solver: ofCell("solver"),
  family: ofCell("family"),
  preset: ofCell("preset"),
  condition: ofCell("condition"),
  outcome: (run) => [run.outcome],
  check: (run) => run.check,
  mechanism: (run) => run.mechanism,
};
const choices = {};

function matching(query) {
  let runs = allRuns;
  if (query.has("cell")) {
    const parts = new Set(cellAt(query.get("cell"))?.parts);
    runs = runs.filter((run) => parts.has(run.cell));
  }
  for (const [name, valuesOf] of Object.entries(FILTERS)) {
    const wanted = query.get(name);
    if (wanted) runs = runs.filter((run) => valuesOf(run).includes(wanted));
  }
  for (const word of query.get("q")?.toLowerCase().match(/\S+/g) ?? []) {
    runs = runs.filter((run) => {
      run.text ??= [run.name, run.task, run.stop, run.cause, ...Object.values(FILTERS).flatMap((it) => it(run))].join(" ").toLowerCase();
      return run.text.includes(word);
    });
  }
  return runs;
}

// `offer` gives what stands before each run, for choosing it.
function runsTable(runs, offer = () => null) {
  const heading = ["", "run", "solver", "task", "outcome", "progress", "USD", "failed checks, or cause"];
  const listed = table(heading, runs, (run) => [
    offer(run),
    make("a", { href: address("run", { id: run.id }), title: run.name }, run.name.split("/").at(-1)),
    run.about.solver,
    `${run.about.family} ${run.about.preset}, ${run.about.condition}`,
    outcome(run.outcome),
    run.progress?.toFixed(2),
    run.usd?.toFixed(4),
    run.check.join(", ") || run.cause || (run.stop === "finished" ? "" : `stop: ${run.stop}`),
  ]);
  listed.classList.add("runs");
  return listed;
}

function runsView(query) {
  const results = make("div", {});
  const changed = (more) => {
    const next = { ...Object.fromEntries(query), ...more };
    return address("runs", Object.entries(next).filter(([, value]) => value !== ""));
  };
  function list() {
    const [runs, chosen] = [matching(query), runAt(query.get("with"))];
    const offer = (run) =>
      run === chosen ? "A" : link(chosen ? address("compare", { a: chosen.id, b: run.id }) : changed({ with: run.id }), chosen ? "with this" : "compare");
    const count = make("p", { role: "status" }, counted(runs.length, "run"));
    results.replaceChildren(count, runsTable(runs, data.visibility === "public" ? undefined : offer));
  }
  function typed(event) {
    query.set("q", event.target.value);
    history.replaceState(null, "", changed({}));
    list();
  }
  const selects = Object.entries(FILTERS).map(([name, valuesOf]) => {
    if (!choices[name]) {
      const found = new Set();
      for (const run of allRuns) for (const value of valuesOf(run)) found.add(value);
      choices[name] = [...found].sort();
    }
    const options = ["", ...choices[name]].map((value) => make("option", { value, selected: value === query.get(name) }, value || "any"));
    const select = make("select", { id: name, onchange: () => (location.hash = changed({ [name]: select.value })) }, options);
    return options.length > 1 && make("label", {}, name === "check" ? "failed check" : name, select);
  });
  const search = make("label", {}, "search", make("input", { type: "search", id: "q", value: query.get("q") ?? "", oninput: typed }));
  const [cell, chosen] = [cellAt(query.get("cell")), runAt(query.get("with"))];
  list();
  return [
    make("h1", {}, cell?.title ?? "Runs"),
    cell && make("p", {}, `${cell.figure} `, link(changed({ cell: "" }), "All cells")),
    chosen && make("p", {}, `Choose the run to compare with ${chosen.name}. `, link(changed({ with: "" }), "Cancel")),
    make("div", { className: "filters" }, search, selects),
    results,
  ];
}
