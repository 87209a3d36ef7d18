// A question's network with belief bars. Clicking a state tries it as a what-if.

import { changed, go } from "../address.js";
import { diagram } from "../diagram.js";
import { fill, h, refill } from "../dom.js";
import { count, counted, figure, percent, points } from "../format.js";
import { choice, heading } from "../parts.js";
import { asOf, QuestionBar, whatIfs } from "../question.js";
import { get, post } from "../server.js";
import { Viewport } from "../viewport.js";

const SIZES = ["8", "16", "32", "64", "128", "200"];
const MOST_ROWS = 8;
const READABLE = 0.62; // the least scale to open at
const ROLES = {
  target: ["?", "asked about"],
  observed: ["●", "stored finding"],
  weighed: ["≈", "uncertain finding"],
  if: ["if", "what-if"],
  do: ["do", "intervention"],
};

const isAbout = (text, box) => text.startsWith(`${box.name} = `);

function roleOf(box, { parameters, layout }) {
  const tried = ["do", "if"].find((kind) => parameters.getAll(kind).some((text) => isAbout(text, box)));
  if (tried) return tried;
  if (box.finding !== null) return typeof box.finding === "string" ? "observed" : "weighed";
  return box === layout.boxes[0] ? "target" : "plain";
}

function stateRow(box, i, { q, parameters, after, mode }) {
  const [before, now] = [box.beliefs[i], after?.get(box.name)[box.states[i]] ?? box.beliefs[i]];
  const text = `${box.name} = ${box.states[i]}`;
  const isTried = ["if", "do"].some((kind) => parameters.getAll(kind).includes(text));
  const isLocked = typeof box.finding === "string" && !isTried;
  function onclick() {
    const others = (kind) => parameters.getAll(kind).filter((other) => !isAbout(other, box));
    const tried = { if: others("if"), do: others("do") };
    if (!isTried) tried[mode()].push(text);
    if (!isLocked) go({ q, ...tried });
  }
  const change = points(now - before);
  const action = isLocked ? "A stored finding fixes this node" : isTried ? "Click to undo" : "Click to try it";
  const title = `${box.stateLabels[i]}: ${figure(now, 6)}${after ? `, from ${figure(before, 6)}` : ""}\n${action}`;
  return h(
    "button.state",
    { title, "data-key": text, "aria-pressed": isTried, "aria-disabled": isLocked, onclick },
    h("span.bar", { style: { width: `${100 * now}%` } }),
    change && h("span.before", { style: { left: `${100 * before}%` } }),
    h("span.words", {}, box.stateLabels[i]),
    change && h(now > before ? "span.change.up" : "span.change.down", {}, change),
    h("span.figure", {}, percent(now)),
  );
}

function face(box, scene) {
  const role = roleOf(box, scene);
  const title = `${box.label}\n${box.name}\nClick to ask about it`;
  const [target] = scene.layout.boxes;
  const label =
    box !== target && box.step !== null && box.step === target.step
      ? box.label.replace(/ at step \d+$/, "")
      : box.label;
  const link = h(
    "a",
    { href: changed({ q: box.name, state: "" }, "network"), title, draggable: "false", "data-key": box.name },
    h("span", {}, label),
  );
  return h(
    `div.node.${role}`,
    { role: "group", "aria-label": box.name },
    h("div.title", {}, link, role in ROLES && h("b", { title: ROLES[role][1] }, ROLES[role][0])),
    h(
      box.states.length > MOST_ROWS ? "div.states.scrolls" : "div.states",
      {},
      box.states.map((_, i) => stateRow(box, i, scene)),
    ),
    box.hidden > 0 &&
      h("span.more", { title: `${counted(box.hidden, "neighbour")} not shown` }, `+${count(box.hidden)}`),
  );
}

/** The answer stays in sight wherever the network is panned to. */
function answer({ layout, after }) {
  const [box] = layout.boxes;
  const state = (name, i) => {
    const now = after?.get(box.name)[name] ?? box.beliefs[i];
    const was = points(now - box.beliefs[i]) && h("span.note", {}, ` from ${percent(box.beliefs[i])}`);
    return h("span", {}, `${box.stateLabels[i]} `, h("strong", {}, percent(now)), was);
  };
  return [
    h("h2", {}, box.label),
    box.states.length <= MOST_ROWS && box.states.map(state),
    h("a", { href: changed({ q: box.name }, "explanation") }, "Why?"),
  ];
}

function caption({ layout, error }) {
  const { boxes, total, findings } = layout;
  const part = boxes.length < total ? `The nearest ${boxes.length} of ${count(total)} nodes` : counted(total, "node");
  const method = error ? `Sampled, with standard errors up to ${figure(error, 1)}` : "Exact";
  const key = Object.entries(ROLES).map(([role, [sign, words]]) => h(`span.key.${role}`, {}, h("b", {}, sign), words));
  return [
    h("span", {}, `${part}. ${method}, given the network’s ${counted(findings, "stored finding")}.`),
    h("span.row", {}, key),
  ];
}

function create() {
  const bar = new QuestionBar("Click a state to suppose it.");
  const viewport = new Viewport("Network", { takesWheel: true });
  const [summary, legend] = [h("div.summary", { role: "status" }), h("div.row.spread.note")];
  const sizes = h(
    "select",
    { "aria-label": "Nodes shown", onchange: () => go({ most: sizes.value }) },
    SIZES.map((n) => h("option", { value: n }, `${n} nodes`)),
  );
  let mode = "if";
  let framed;
  const modes = choice("A click", { if: "Observe", do: "Intervene" }, mode, (chosen) => (mode = chosen));

  async function update(parameters) {
    const q = await bar.show(parameters);
    const most = (sizes.value = parameters.get("most") ?? "16");
    const layout = await get("workbench/network", { q, most, ...asOf(parameters) }).catch((error) => {
      for (const part of [viewport.stage, summary, legend]) fill(part);
      throw error;
    });
    const scene = { q, layout, parameters, mode: () => mode, error: layout.error };
    try {
      if (parameters.has("if") || parameters.has("do")) {
        const { answers } = await post("ask", { q: layout.boxes.map((box) => box.name), ...whatIfs(parameters) });
        scene.after = new Map(answers.map((one) => [one.query, one.posterior]));
        scene.error = Math.max(layout.error, ...answers.flatMap((one) => Object.values(one.standard_error ?? {})));
      }
    } catch (error) {
      throw new Error(`${error.message}\nThe bars are without any what-if.`);
    } finally {
      draw(scene, `${q} ${most} ${layout.size}`);
    }
  }

  function draw(scene, frame) {
    const { layout } = scene;
    refill(
      viewport.stage,
      diagram(
        layout,
        (box) => face(box, scene),
        (box) => roleOf(box, scene) === "do",
      ),
    );
    fill(summary, answer(scene));
    fill(legend, caption(scene));
    const [{ corner, size }] = layout.boxes;
    if (frame !== framed)
      viewport.frame(
        layout.size,
        corner.map((at, axis) => at + size[axis] / 2),
        READABLE,
      );
    framed = frame;
  }

  const top = heading("Network", bar.form, h("span.row", {}, h("span.note", {}, "Click a state to"), modes), sizes);
  return {
    element: h("div.stack.full", {}, top, h("div.card.canvas", {}, summary, viewport.element, bar.chips, legend)),
    update,
  };
}

export const network = { title: "Network", isLive: true, create };
