// What the network and the explanation share: the node that is asked about, and the what-ifs.

import { go } from "./address.js";
import { fill, h, refill } from "./dom.js";
import { get } from "./server.js";

const TYPING = 150; // milliseconds
const PREFACES = { as_of: "no findings after step ", if: "", do: "do " };

export const asOf = (parameters) => (parameters.has("as_of") ? { as_of: parameters.get("as_of") } : {});

/** Findings (`if`) and interventions (`do`) that hold for this page's requests only. */
export const whatIfs = (parameters) => ({
  findings: parameters.getAll("if"),
  do: parameters.getAll("do"),
  ...asOf(parameters),
});

export class QuestionBar {
  input = h("input.mono", {
    type: "text",
    "aria-label": "Node",
    placeholder: "A property or an entity",
    autocomplete: "off",
    spellcheck: "false",
  });
  list = h("div.completions", { hidden: true });
  chips = h("div.whatifs", { hidden: true });

  /** A `hint` holds the place of the what-ifs while there are none, so that trying one moves nothing. */
  constructor(hint) {
    this.hint = hint;
    const onsubmit = (event) => (event.preventDefault(), this.ask(this.input.value));
    const field = h("div.field", { onkeydown: (event) => this.onKey(event) }, this.input, this.list);
    field.addEventListener("focusout", ({ relatedTarget }) => field.contains(relatedTarget) || this.close());
    // Safari gives a clicked button no focus, so the list would close before the click.
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
    this.input.addEventListener("input", () => this.offer(this.input.value));
    this.input.addEventListener("click", () => this.offer(this.input.value === this.node ? "" : this.input.value));
    this.form = h("form.question", { onsubmit }, field, h("button.primary", {}, "Ask"));
  }

  /** The node in the address, or else the likeliest to be of interest. */
  async show(parameters) {
    const node = parameters.get("q") ?? (await get("workbench/nodes"))[0]?.node;
    if (!node)
      throw new Error(
        "There is no node to ask about. Load MFrags, and a world with entities that their contexts match.",
      );
    if (node !== this.node) this.input.value = this.node = node;
    const chips = Object.keys(PREFACES).flatMap((kind) =>
      parameters.getAll(kind).map((text) => chip(kind, text, parameters)),
    );
    const clear = h("button", { "data-key": "clear", onclick: () => go({ if: [], do: [], as_of: [] }) }, "Clear all");
    const tried = [chips, h("span.note", {}, "Stored findings are not changed."), clear];
    refill(this.chips, h("strong", {}, "What if"), chips.length ? tried : h("span.note", {}, this.hint));
    this.chips.classList.toggle("idle", !chips.length);
    this.chips.hidden = !chips.length && !this.hint;
    return node;
  }

  ask(node) {
    this.close();
    this.input.value = node;
    go({ q: node.trim(), state: "" });
  }

  offer(text) {
    clearTimeout(this.timer);
    const timer = (this.timer = setTimeout(async () => {
      // If completion fails, asking still works, and says what is wrong.
      const found = await get("workbench/nodes", { text }).catch(() => []);
      if (timer !== this.timer) return;
      const option = ({ node, label }) =>
        h(
          "button",
          { type: "button", tabindex: -1, onclick: () => this.ask(node) },
          h("code", {}, node),
          h("span.note", {}, label),
        );
      fill(this.list, found.map(option)).hidden = !found.length;
    }, TYPING));
  }

  close() {
    clearTimeout(this.timer);
    this.timer = null;
    if (this.list.contains(document.activeElement)) this.input.focus();
    this.list.hidden = true;
  }

  onKey(event) {
    const stops = [this.input, ...this.list.children];
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") this.close();
    if (!move) return;
    event.preventDefault();
    if (this.list.hidden) this.offer(this.input.value);
    else stops[stops.indexOf(event.target) + move]?.focus();
  }
}

function chip(kind, text, parameters) {
  const onclick = () => go({ [kind]: parameters.getAll(kind).filter((other) => other !== text) });
  return h(
    "button.chip",
    { title: "Undo this", "aria-label": `Undo ${PREFACES[kind]}${text}`, onclick },
    PREFACES[kind],
    text,
    " ×",
  );
}
