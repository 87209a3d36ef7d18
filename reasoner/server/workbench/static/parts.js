// The small things that the views are built from.

import { h, refill } from "./dom.js";
import { count, percent } from "./format.js";

export const card = (title, ...children) => h("div.card", {}, title && h("h2", {}, title), children);

export const note = (...children) => h("p.note", {}, children);

export const warning = (text) => text && h("p.banner", {}, text);

export const failure = (error) => h("p.banner.error", { role: "alert" }, error.message);

export const heading = (title, ...children) => h("div.heading", {}, h("h1", {}, title), children);

export const badge = (text, tone, title) => h(`span.badge.${tone}`, { title }, text);

export function tile(label, value, remark, tone = "plain") {
  return h(`div.tile.${tone}`, {}, h("span", {}, label), h("strong", {}, value), h("span", {}, remark));
}

export const tiles = (...children) => h("div.tiles", {}, children);

/** A bar with its figure. */
export function meter(share, text = percent(share), tone = "plain") {
  const bar = h("span.track", {}, h("span.bar", { style: { width: `${100 * share}%` } }));
  return h(`span.meter.${tone}`, {}, bar, h("span.figure", {}, text));
}

/** Buttons of which one is pressed. `options` maps each value to its words. */
export function choice(label, options, chosen, onChoose) {
  const group = h("div.choice", { role: "group", "aria-label": label });
  function draw(pressed) {
    const button = ([value, words]) => {
      const onclick = () => (draw(value), onChoose(value));
      return h("button", { type: "button", "aria-pressed": value === pressed, "data-key": value, onclick }, words);
    };
    refill(group, Object.entries(options).map(button));
  }
  draw(chosen);
  return group;
}

/** A table that shows a page of its rows. A column is `[title, cell(row), "number"?]`. */
export class Table {
  element = h("div.table");
  first = 0;

  constructor(size = 10, rowAttributes = () => ({})) {
    Object.assign(this, { size, rowAttributes });
  }

  show(columns = this.columns, rows = this.rows) {
    Object.assign(this, { columns, rows });
    if (this.first >= rows.length) this.first = 0;
    const titles = columns.map(([title, , kind]) => h("th", { class: kind, scope: "col" }, title));
    const line = (row) =>
      h(
        "tr",
        this.rowAttributes(row),
        columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row))),
      );
    const body = h("tbody", {}, rows.slice(this.first, this.first + this.size).map(line));
    refill(this.element, h("div.scroll", {}, h("table", {}, h("thead", {}, h("tr", {}, titles)), body)), this.pager());
    return this.element;
  }

  pager() {
    const { first, size, rows } = this;
    const turn = (words, to) => {
      const onclick = () => ((this.first = to), this.show());
      return h("button", { disabled: to < 0 || to >= rows.length, "data-key": words, onclick }, words);
    };
    const range = `${count(first + 1)}–${count(Math.min(first + size, rows.length))} of ${count(rows.length)}`;
    return rows.length > size && h("div.pager", {}, range, turn("Previous", first - size), turn("Next", first + size));
  }
}

export const table = (columns, rows, size) => new Table(size).show(columns, rows);
