// One run, from its instruction to its checks.
const FEW_EVENTS = 30;

// With `marked`, the first line that `marked` holds for is highlighted.
function block(text, className, marked) {
  if (!text) return null;
  const lines = text.split("\n");
  const at = marked ? lines.findIndex(marked) : -1;
  if (at < 0) return make("pre", { className }, text);
  const [before, after] = [lines.slice(0, at), lines.slice(at + 1)];
  return make("pre", { className }, [...before, ""].join("\n"), make("mark", {}, lines[at]), ["", ...after].join("\n"));
}

function eventsView(events) {
  const title = `The world saw: ${events.log}, ${counted(events.rows.length + events.left_out, "line")}`;
  const rest = events.left_out && `The last ${counted(events.left_out, "line")} are left out.`;
  const details = folded(title, () => [table(events.columns, events.rows), note(rest)], events.rows.length <= FEW_EVENTS);
  details.className = "events";
  return details;
}

function stepView(run, place, { side = "", marked } = {}) {
  const step = run.steps[place];
  const first = Date.parse(run.steps.find((each) => each.started_at)?.started_at);
  const since = (Date.parse(step.started_at) - first) / 1000;
  const facts = [
    `${side}${place + 1}. ${step.tool || step.source}`,
    Number.isFinite(since) && `at ${since.toFixed(1)} s`,
    step.seconds !== null && `took ${step.seconds.toFixed(2)} s`,
  ];
  return make(
    "div",
    { className: "step" },
    make("h3", {}, facts.filter(Boolean).join(" · ")),
    step.reasoning && folded("Reasoning", () => block(step.reasoning, "")),
    block(step.message, "words", !step.tool && marked),
    block(step.input, "input", marked),
    step.script && folded("The script", () => block(step.script, "input", marked), Boolean(marked)),
    block(step.output, "", marked),
    step.world.map(eventsView),
  );
}

function headline(run) {
  const progress = run.progress !== null && run.outcome !== "passed" && `progress ${run.progress.toFixed(2)}`;
  const costs = Object.entries(run.costs).map(([name, value]) => `${name} ${value}`);
  return make("p", {}, outcome(run.outcome), ["", progress, `stop: ${run.stop}`, ...costs].filter((it) => it !== false).join(" · "));
}

function titleOf(run) {
  const { solver = "unknown", family, preset, condition } = run.settings;
  return `${solver} on ${[family, preset].filter(Boolean).join(" ") || "a task"}${condition ? `, ${condition}` : ""}`;
}

const listOf = (values) => make("dl", {}, Object.entries(values).map(([k, v]) => [make("dt", {}, k), make("dd", {}, v)]));

function filesView(files) {
  const cellsOf = (file) => [file.path, file.kind === "file" ? file.size.toLocaleString("en") : file.kind, make("code", {}, file.sha256)];
  const texts = files.filter((file) => file.text).map((file) => folded(file.path, () => block(file.text, "")));
  return files.length ? [table(["path", "bytes", "SHA-256"], files, cellsOf), texts] : note("None are stored.");
}

function checksView(checks) {
  const columns = ["expected", "observed", "hint"].filter((name) => checks.some((check) => check[name]));
  const cellsOf = (check) => [check.name, outcome(check.status), ...columns.map((name) => check[name])];
  return checks.length ? table(["check", "status", ...columns], checks, cellsOf) : note("None are stored.");
}

async function runView(query) {
  const id = query.get("id");
  const [run, row] = [await transcript(id), runAt(id)];
  if (!run) return row ? [make("h1", {}, row.name), runsTable([row]), note(data.whyNoSteps)] : null;
  return [
    make("h1", {}, titleOf(run)),
    headline(run),
    note(row?.name ?? run.name),
    run.notes.map((line) => make("p", {}, line)),
    row && make("p", {}, link(address("runs", { q: row.task, with: id }), "Compare with another run")),
    folded("Instruction", () => block(run.instruction, "") ?? note("None is stored.")),
    folded("Settings", () => listOf(run.settings)),
    Object.keys(run.measures).length > 0 && folded("Measures", () => listOf(run.measures)),
    section("Checks", checksView(run.checks)),
    section("Steps", run.steps.map((_, place) => stepView(run, place)), !run.steps.length && note("None are stored."), run.world.map(eventsView)),
    section("Delivered files", filesView(run.files)),
  ];
}
