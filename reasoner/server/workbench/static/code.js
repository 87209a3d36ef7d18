// SPARQL and the residents' language in colour, and an editor for them.

import { fill, h } from "./dom.js";

const KEYWORDS =
  "select|construct|describe|ask|where|prefix|base|optional|filter|bind|as|values|union|minus|not|exists|distinct|" +
  "order|group|by|having|limit|offset|asc|desc|in|a|if|then|else|elif|and|or|match|case|initially|initial|rest|true|false";
const KINDS = {
  iri: /<[^\s<>"]*>/,
  text: /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/,
  comment: /#.*/,
  variable: /[?$]\w+/,
  call: /(?:[A-Za-z][\w-]*:)?[A-Za-z_]\w*(?=\()/,
  name: /(?:[A-Za-z][\w-]*)?:[A-Za-z_][\w-]*/,
  keyword: new RegExp(`(?:${KEYWORDS})\\b`),
  word: /[A-Za-z_]\w*/,
  quantity: /\d+(?:\.\d+)?(?:e[+-]?\d+)?/,
};
const TOKEN = new RegExp(
  Object.entries(KINDS)
    .map(([kind, { source }]) => `(?<${kind}>${source})`)
    .join("|") + "|[^]",
  "gi",
);

function coloured(text) {
  const fragment = new DocumentFragment();
  for (const { 0: token, groups } of text.matchAll(TOKEN)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    fragment.append(kind ? h(`span.${kind}`, {}, token) : token);
  }
  fragment.normalize();
  return fragment;
}

export const code = (text) => h("pre.code", {}, coloured(text));

/** A plain text area over a coloured copy, so that undo, selection and screen readers are the browser's own. */
export class Editor {
  area = h("textarea", { "aria-label": "SPARQL query", spellcheck: "false", autocapitalize: "off" });
  copy = h("pre", { "aria-hidden": true });
  element = h("div.editor", {}, h("div.sheet", {}, this.copy, this.area));

  constructor() {
    this.area.addEventListener("input", () => this.paint());
  }

  get text() {
    return this.area.value;
  }

  set text(text) {
    this.area.value = text;
    this.paint();
  }

  paint() {
    fill(
      this.copy,
      this.text.split("\n").map((line) => h("div", {}, coloured(line || " "))),
    );
  }
}
