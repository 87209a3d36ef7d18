// Why a state has its probability, and what to observe next.

import { addressOf, changed, go } from "../address.js";
import { Chart, COLOURS, INK, inert } from "../charts.js";
import { fill, h, refill } from "../dom.js";
import { count, figure, percent, points } from "../format.js";
import { card, choice, heading, meter, note, table, tile, tiles, warning } from "../parts.js";
import { QuestionBar, whatIfs } from "../question.js";
import { post } from "../server.js";

const MOST_SWINGS = 8;
const NEGLIGIBLE = 1e-12;

const nodeLink = (node, words) => h("a", { href: changed({ q: node, state: "" }, "network"), title: node }, words);

function states({ posterior, state }) {
  const link = ([name, chance]) =>
    h(
      "a.option",
      { href: changed({ state: name }, "explanation"), "aria-current": name === state, "data-key": name },
      h("span", {}, name),
      meter(chance),
    );
  return h(
    "div.tile.wide",
    {},
    h("span", {}, "Choose the state to explain"),
    h("div.scroll", {}, Object.entries(posterior).map(link)),
  );
}

function conflict({ impacts, conflict: bits, has_conflict: hasConflict }) {
  const remark = `${figure(Math.abs(bits), 2)} bits ${bits > 0 ? "less" : "more"} likely together than apart`;
  return (
    impacts.length > 1 &&
    tile(`The ${count(impacts.length)} findings`, hasConflict ? "In conflict" : "No conflict", remark)
  );
}

/** Findings that repeat each other each add little to the rest, so they can be ranked by their effect alone too. */
function findings({ impacts, prior }) {
  const effects = { last: (one) => one.change, alone: (one) => one.alone - prior };
  const moving = impacts.filter((one) => Object.values(effects).some((effect) => Math.abs(effect(one)) > NEGLIGIBLE));
  const list = h("div");
  function rank(how) {
    const [effect, size] = [effects[how], (one) => Math.abs(effects[how](one))];
    const rows = moving.toSorted((one, other) => size(other) - size(one));
    const bar = (one) =>
      meter(size(one) / (size(rows[0]) || 1), points(effect(one)) || "0.0", effect(one) > 0 ? "up" : "down");
    const columns = [
      ["Finding", (one) => nodeLink(one.variable, one.finding)],
      ["Change, points", bar],
      ["Without it", (one) => percent(one.without), "number"],
      ["It alone", (one) => percent(one.alone), "number"],
    ];
    fill(list, rows.length ? table(columns, rows, 8) : note("No finding bears on it."));
  }
  rank("last");
  const ranking = moving.length > 1 && choice("Effect", { last: "Given the others", alone: "Alone" }, "last", rank);
  return card("", h("div.row.spread", {}, h("h2", {}, "The findings that moved it"), ranking), list);
}

function worth({ worth_observing: rows }) {
  const columns = [
    ["Variable", (one) => nodeLink(one.variable, one.label)],
    ["Uncertainty removed", (one) => meter(one.share)],
    ["Bits", (one) => one.bits.toFixed(3), "number"],
  ];
  return card(
    "Most worth observing next",
    rows.length ? table(columns, rows, 8) : note("Nothing else would tell more."),
  );
}

function sources({ fragments }) {
  const facts = (one) => one.facts.slice(0, 3).join("; ") + (one.facts.length > 3 || one.has_more_facts ? "; …" : "");
  const columns = [
    ["MFrag", (one) => h("a", { href: addressOf("mfrags", { term: one.fragment }) }, one.label)],
    ["Nodes", (one) => count(one.nodes), "number"],
    ["Facts", (one) => h("span.note", { title: one.facts.join("\n") }, facts(one))],
  ];
  return card("The MFrags and facts behind it", table(columns, fragments, 8));
}

function offer(node) {
  const button = h("button", { onclick: () => go({ sensitivity: node }) }, "Move each parameter");
  const caution = note("This network is large, so this is slow. It may pass the server's time limit.");
  return h("div.stack", {}, caution, h("div", {}, button));
}

function tornado(chart, { sensitivities, probability }) {
  const shown = sensitivities.slice(0, MOST_SWINGS);
  const names = shown.map((one) => one.parameter + (one.value === null ? "" : ` (${figure(one.value)})`));
  const side = (end, name, color) => ({
    type: "bar",
    orientation: "h",
    name,
    base: probability,
    width: 0.32,
    marker: { color },
    x: shown.map((one) => (one[end] ?? probability) - probability),
    hovertext: shown.map((one, i) => `${inert(names[i])}<br>${name}: ${figure(one[end], 5) || "invalid"}`),
    hoverinfo: "text",
  });
  const annotations = names.map((name, y) => ({
    text: inert(name),
    x: 0,
    xref: "paper",
    xanchor: "left",
    y,
    yshift: 15,
    showarrow: false,
    bgcolor: "#ffffffd0",
    borderpad: 0,
  }));
  return chart.draw([side("down", "parameter lower", COLOURS[0]), side("up", "higher", COLOURS[2])], {
    barmode: "overlay",
    annotations,
    shapes: [
      { type: "line", x0: probability, x1: probability, yref: "paper", y0: 0, y1: 1, line: { color: INK, width: 1 } },
    ],
    xaxis: { tickformat: "~%", fixedrange: true },
    yaxis: { range: [shown.length - 0.6, -0.8], visible: false, fixedrange: true },
  });
}

function create() {
  const bar = new QuestionBar();
  const chart = new Chart("The answer when each parameter is moved down and up");
  const answer = h("div.answer", {}, note("Working…"));

  async function update(parameters) {
    const q = await bar.show(parameters);
    const found = await post("workbench/explain", {
      q,
      sensitivity: parameters.get("sensitivity") === q,
      state: parameters.get("state"),
      ...whatIfs(parameters),
    });
    const main = tile(
      `${found.label} is ${found.state_label}`,
      percent(found.probability),
      `Exact. With no findings, ${percent(found.prior)}`,
      "wide",
    );
    const isSensitive = found.sensitivities.length > 0;
    const parameterCard = card(
      "The parameters that it is most sensitive to",
      isSensitive ? chart.element : found.sensitivity ? note("No parameter moves it.") : offer(q),
    );
    chart.element.style.height = `${70 + 40 * Math.min(found.sensitivities.length, MOST_SWINGS)}px`;
    refill(
      answer,
      tiles(main, states(found), conflict(found)),
      found.has_conflict && warning(found.verdict),
      h("div.columns", {}, findings(found), worth(found), parameterCard, sources(found)),
    );
    if (isSensitive) await tornado(chart, found);
  }
  return { element: h("div.stack", {}, heading("Explanation", bar.form), bar.chips, answer), update };
}

export const explanation = { title: "Explanation", create };
