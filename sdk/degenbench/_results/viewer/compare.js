// Two runs side by side, aligned by the rule in transcripts/difference.py.
const MOST_PAIRS_TRIED = 4_000_000;
const TIME_IN_A_LISTING = /(?<=\d )[A-Z][a-z]{2} [ \d]\d \d\d:\d\d(?= )/g;

const plain = (text, run) =>
  text.replace(TIME_IN_A_LISTING, "TIME").replace(/[\w-]+/g, (word) => (Object.hasOwn(run.places, word) ? run.places[word] : word));
const actionOf = (step) => (step.tool ? [step.input, step.script].filter(Boolean).join("\n") : step.message);
const outputOf = (step) => step.output || step.world.flatMap((it) => it.rows.map((row) => row.join("  "))).join("\n");

function* common(one, other) {
  if (one.length * other.length > MOST_PAIRS_TRIED) return;
  const longest = Array.from({ length: one.length + 1 }, () => new Uint32Array(other.length + 1));
  for (let i = one.length - 1; i >= 0; i--) {
    for (let j = other.length - 1; j >= 0; j--) {
      longest[i][j] = one[i] === other[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < one.length && j < other.length; ) {
    if (one[i] === other[j]) yield [i++, j++];
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
}

function* aligned(one, other) {
  let [left, right] = [0, 0];
  for (const [untilLeft, untilRight] of [...common(one, other), [one.length, other.length]]) {
    while (left < untilLeft || right < untilRight) {
      yield [left < untilLeft ? left++ : null, right < untilRight ? right++ : null];
    }
    if (untilLeft < one.length) yield [left++, right++];
  }
}

function pairsOf(runs) {
  const [actions, outputs] = [actionOf, outputOf].map((textOf) => runs.map((run) => run.steps.map((step) => plain(textOf(step), run))));
  const hasCalls = runs.some((run) => run.steps.some((step) => step.tool));
  return [...aligned(...actions)].map((places) => {
    const [did, saw] = [actions, outputs].map((texts) => places.map((place, side) => texts[side][place] ?? ""));
    const differs = places.includes(null) || did[0] !== did[1] ? "action" : saw[0] !== saw[1] ? "output" : null;
    const lines = (differs === "action" ? did : saw).map((text) => text.split("\n"));
    let at = 0;
    while (at < lines[0].length && lines[0][at] === lines[1][at]) at++;
    const counts = !hasCalls || places.some((place, side) => runs[side].steps[place]?.tool);
    return { places, differs, counts, lines: lines.map((each) => each[at]) };
  });
}

function pairView(runs, pair, isParting) {
  const sides = () =>
    pair.places.map((place, side) => {
      const marked = pair.differs && !pair.places.includes(null) && ((line) => plain(line, runs[side]) === pair.lines[side]);
      return place === null ? make("div", {}) : stepView(runs[side], place, { side: `${"AB"[side]} `, marked });
    });
  if (!pair.differs) {
    const first = actionOf(runs[0].steps[pair.places[0]]).trim().split("\n")[0].slice(0, 100);
    const title = `Alike in A ${pair.places[0] + 1} and B ${pair.places[1] + 1}: ${first}`;
    return make("li", { className: "pair" }, folded(title, () => make("div", { className: "pair" }, sides())));
  }
  const how = pair.differs === "output" ? "The same action, with another output" : pair.places.includes(null) ? "In one run only" : "Other actions";
  const words = make("p", { className: isParting ? "failed" : "note" }, isParting ? `Here they part. ${how}.` : how);
  return make("li", { className: `pair ${isParting ? "parting" : ""}` }, words, sides());
}

function differingView(title, runs, entriesOf, shown = (word) => word) {
  const [one, other] = runs.map((run) => new Map(entriesOf(run)));
  const names = [...new Set([...one.keys(), ...other.keys()])].filter((name) => one.get(name) !== other.get(name));
  const cellsOf = (name) => [name, ...[one, other].map((side) => (side.has(name) ? shown(side.get(name)) : "–"))];
  return section(title, names.length ? table(["name", "A", "B"], names, cellsOf) : note("None differ."));
}

async function compareView(query) {
  const ids = [query.get("a"), query.get("b")];
  const runs = await Promise.all(ids.map(transcript));
  if (runs.includes(null)) return [make("h1", {}, "These runs cannot be compared"), note(data.whyNoSteps)];
  const pairs = pairsOf(runs);
  const parting = pairs.find((pair) => pair.differs && pair.counts);
  const where = parting?.places.flatMap((place, side) => (place === null ? [] : `${"AB"[side]} ${place + 1}`));
  const about = (run, side) =>
    make("div", {}, make("h2", {}, `${"AB"[side]}: `, link(address("run", { id: ids[side] }), titleOf(run))), headline(run), note(runAt(ids[side])?.name ?? run.name));
  const checkOf = (check) => [check.name, check.status];
  return [
    make("h1", {}, parting ? `The runs part at step ${where.join(" and ")}` : "The runs' steps are alike"),
    make("div", { className: "grid halves" }, runs.map(about)),
    make(
      "div",
      { className: "grid halves" },
      differingView("Checks that differ", runs, (run) => run.checks.map(checkOf), outcome),
      differingView("Files that differ", runs, (run) => run.files.map((file) => [file.path, file.sha256 || file.kind]), (it) => it.slice(0, 12)),
      differingView("Settings that differ", runs, (run) => Object.entries(run.settings)),
      differingView("Costs that differ", runs, (run) => Object.entries(run.costs)),
    ),
    section("Steps", make("ol", { className: "steps" }, pairs.map((pair) => pairView(runs, pair, pair === parting)))),
  ];
}
