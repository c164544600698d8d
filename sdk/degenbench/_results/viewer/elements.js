// What all views are made of. Strings become text nodes, so nothing from a run is read as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const ROWS_AT_ONCE = 200;
const LONG = 48;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const address = (view, query = {}) => `#${view}?${new URLSearchParams(query)}`.replace(/\?$/, "");
const link = (href, ...children) => make("a", { href }, children);
const note = (words) => words && make("p", { className: "note" }, words);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const outcome = (word) => make("span", { className: word }, word.replace("_", " "));
const section = (title, ...parts) => make("section", {}, make("h2", {}, title), parts);

// A closed one builds its contents only when it is opened.
function folded(title, build, open = false) {
  const details = make("details", { open }, make("summary", {}, title));
  const fill = () => details.children.length > 1 || details.append(make("div", {}, build()));
  if (open) fill();
  details.addEventListener("toggle", fill);
  return details;
}

// `cellsOf` turns an item into words or elements. Rows come in batches.
function table(heading, items, cellsOf = (item) => item) {
  const body = make("tbody", {});
  const more = make("button", { onclick: showMore });
  function showMore() {
    for (const item of items.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE)) {
      const cells = cellsOf(item).map((it) => make("td", { className: it?.length > LONG ? "long" : "" }, it));
      body.append(make("tr", {}, cells));
    }
    more.textContent = `Show more (${(items.length - body.rows.length).toLocaleString("en")} left)`;
    more.hidden = body.rows.length === items.length;
  }
  showMore();
  const head = make("thead", {}, make("tr", {}, heading.map((word) => make("th", { scope: "col" }, word))));
  return make("div", { className: "scroll" }, make("table", {}, head, body), more);
}

const unpacked = new Map();

// Null if the page has none for that run.
async function transcript(id) {
  if (!Object.hasOwn(data.chunks, id)) return null;
  const chunk = data.chunks[id];
  if (!unpacked.has(chunk)) {
    const text = atob(document.getElementsByClassName("chunk")[chunk].textContent);
    const bytes = Uint8Array.from(text, (character) => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(chunk, new Response(stream).json());
  }
  return (await unpacked.get(chunk))[id];
}
