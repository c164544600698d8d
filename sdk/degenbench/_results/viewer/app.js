// Shows the view that the address names.
const main = document.querySelector("main");
const VIEWS = new Map([["run", runView], ["compare", compareView]]);
const TABS = data.runs ? { overview: overviewView, runs: runsView, tables: tablesView } : {};
const scrolled = new Map();
let [shown, turns, width] = [null, 0, innerWidth];

for (const [name, view] of Object.entries(TABS)) {
  VIEWS.set(name, view);
  document.querySelector("nav").append(link(address(name), name[0].toUpperCase() + name.slice(1)));
}

async function show() {
  const [name, query] = (location.hash.slice(1) || data.home).split("?");
  const [turn, focused] = [++turns, document.activeElement?.id];
  const parts = (await VIEWS.get(name)?.(new URLSearchParams(query))) ?? [make("h1", {}, "There is no such view"), link(`#${data.home}`, "To the start")];
  if (turn !== turns) return;
  scrolled.set(shown, scrollY);
  for (const element of document.getElementsByClassName("chart")) element.drawn?.finalize();
  document.getElementById("vg-tooltip-element")?.classList.remove("visible");
  main.replaceChildren(make("div", {}, parts));
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  document.title = `${main.querySelector("h1").textContent} · degenbench (${data.visibility})`;
  if (shown !== null) (document.getElementById(focused) ?? main).focus({ preventScroll: true });
  shown = location.hash;
  scrollTo(0, scrolled.get(shown) ?? 0);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", show);
addEventListener("resize", () => width !== (width = innerWidth) && redrawCharts());
dark.addEventListener("change", redrawCharts);
show();
