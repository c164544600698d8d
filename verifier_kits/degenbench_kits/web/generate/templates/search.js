const form = document.getElementById("find");

function show(list, lines) {
  document.getElementById(list).replaceChildren(...lines.map(([text, href]) => {
    const line = document.createElement("li");
    const link = line.appendChild(document.createElement("a"));
    link.textContent = text;
    if (href) link.href = href;
    return line;
  }));
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    const inEuros = form.elements[name].type === "number";
    if (value) query.set(name, inEuros ? Math.round(value * 100) : value);
  }
  const found = await (await fetch("$search?" + query)).json();
  show("results", found.$hits.map((hit) => [
    hit.$name + (hit.$amount ? ", €" + (hit.$amount / 100).toFixed(2) : "") +
      (hit.$units ? "" : " (sold out)"),
    "$item" + hit.$id,
  ]));
  document.getElementById("status").textContent = "Index of revision " + found.$as_of +
    (found.$more ? ". There are more: please narrow your search." : ".");
};

document.getElementById("news").onclick = async () => {
  const journal = await (await fetch("$journal")).json();
  show("changes", journal.changes.map((change) => ["Revision " + change.rev + ": " + {
    add: () => "new, " + change.item.$name,
    remove: () => "withdrawn, " + change.item.$name,
    edit: () => change.ref + " has a new " + change.field,
    adjust: () => change.by + " cents on each list price of " + change.where.$maker,
  }[change.op]()]));
};
