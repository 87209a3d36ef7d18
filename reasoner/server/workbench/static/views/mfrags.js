// The theory: each MFrag's context, residents and parents.

import { addressOf } from "../address.js";
import { code } from "../code.js";
import { diagram } from "../diagram.js";
import { fill, h, refill } from "../dom.js";
import { badge, card, heading, note } from "../parts.js";
import { get } from "../server.js";
import { Viewport } from "../viewport.js";

const link = ({ term, label }) => h("a", { href: addressOf("mfrags", { term }) }, label);
const fact = (title, values) => values.length > 0 && h("div.row", {}, h("span.note.term", {}, title), values);

function face({ name, kind, home }) {
  const words = [h("strong", {}, name), h("span", {}, kind)];
  return kind === "resident"
    ? h("div.part.resident", { title: name }, words)
    : h("a.part", { title: name, href: addressOf("mfrags", { term: home }), draggable: "false" }, words);
}

function picture(layout) {
  const viewport = new Viewport("Residents and their inputs");
  viewport.element.style.height = `${Math.min(Math.max(layout.size[1] + 60, 120), 440)}px`;
  fill(viewport.stage, diagram(layout, face));
  viewport.frame(layout.size);
  return viewport.element;
}

function resident({ name, label, definition, states, unit, text, parents, example }) {
  const ask = example && h("a.button", { href: addressOf("network", { q: example }), title: example }, "Network");
  return card(
    "",
    h("div.row.spread", {}, h("span.row", {}, h("h2", {}, label), h("code.note", {}, name, unit && ` [${unit}]`)), ask),
    definition && h("p", {}, definition),
    code(text),
    fact(
      "States",
      states.map((state) => badge(state, "silent")),
    ),
    fact("Parents", parents.map(link)),
  );
}

function described(found) {
  const context = found.context ? code(found.context) : note("None: it always holds.");
  return [
    card(
      found.label,
      found.definition && h("p", {}, found.definition),
      found.diagram && picture(found.diagram),
      h("h3", {}, "Context"),
      context,
      fact("Overrides", found.overrides.map(link)),
    ),
    found.residents.map(resident),
    found.formulas.length > 0 && card("Derived readings", found.formulas.map(code)),
  ];
}

function create() {
  const filter = h("input", {
    type: "search",
    placeholder: "Filter by name or property",
    "aria-label": "Filter MFrags",
    oninput: list,
  });
  const [menu, answer] = [h("div.menu"), h("div.answer")];
  let fragments = [];
  let chosen;

  function list() {
    const text = filter.value.trim().toLowerCase();
    const matching = fragments.filter((one) => `${one.label} ${one.defines}`.toLowerCase().includes(text));
    const entry = ({ term, label, defines }) =>
      h(
        "a",
        { href: addressOf("mfrags", { term }), "aria-current": term === chosen, "data-key": term },
        label,
        h("span.note", {}, defines.join(", ")),
      );
    refill(
      menu,
      [...Map.groupBy(matching, (one) => one.theory)].map(([theory, members]) => [
        h("h3", {}, theory || "In no theory"),
        members.map(entry),
      ]),
    );
  }

  async function update(parameters) {
    fragments = await get("workbench/mfrags");
    const [wanted, before] = [parameters.get("term"), chosen];
    const [richest] = fragments.toSorted((one, other) => other.parents - one.parents);
    chosen = fragments.find(({ term, name }) => [term, name].includes(wanted))?.term ?? wanted ?? richest?.term;
    list();
    if (!chosen)
      return fill(
        answer,
        card(
          "No MFrag is loaded",
          h(
            "p",
            {},
            "Start the server with a model. ",
            h("code", {}, "reasoner new DIR"),
            " writes one to begin from.",
          ),
        ),
      );
    if (chosen !== before) menu.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
    fill(answer, described(await get("workbench/mfrag", { term: chosen })));
  }
  return {
    element: h("div.stack", {}, heading("MFrags"), h("div.library", {}, h("div.card.index", {}, filter, menu), answer)),
    update,
    canAge: () => false,
  };
}

export const mfrags = { title: "MFrags", create };
