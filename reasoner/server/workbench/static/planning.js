// A question that takes time: a form of options, and the answer when it is run.

import { go } from "./address.js";
import { fill, h } from "./dom.js";
import { heading, note, warning } from "./parts.js";
import { post, warnings } from "./server.js";

/** An option is `{name, label, hint}` and perhaps `choices`, `isFlag`, or the `separator` of a list. */
function control({ name, hint, choices, isFlag }) {
  if (choices)
    return h(
      "select",
      { name },
      Object.entries(choices).map(([value, words]) => Object.assign(h("option", {}, words), { value })),
    );
  return h("input", {
    name,
    type: isFlag ? "checkbox" : "text",
    value: isFlag && "true",
    placeholder: hint,
    autocomplete: "off",
  });
}

function valueOf(text, { separator }) {
  return separator
    ? text
        .split(separator)
        .map((part) => part.trim())
        .filter(Boolean)
    : text.trim();
}

/** `present(answer, element)` fills the element. */
export function planner(title, route, options, present) {
  const controls = options.map(control);
  const onsubmit = (event) => {
    event.preventDefault();
    const data = new FormData(form);
    go(Object.fromEntries(options.map(({ name }) => [name, data.get(name)?.trim()])));
  };
  const labels = options.map((option, i) =>
    h(
      "label",
      { class: option.isFlag ? "flag" : option.separator && "long" },
      h("span", {}, option.label),
      controls[i],
    ),
  );
  const form = h("form.card.options", { onsubmit }, labels, h("button.primary", {}, "Run"));
  const notes = h("div");
  const answer = h("div.answer", {}, note("Working…"));

  async function update(parameters) {
    options.forEach(({ name, isFlag }, i) => (controls[i][isFlag ? "checked" : "value"] = parameters.get(name) ?? ""));
    const given = options.filter(({ name }) => parameters.has(name));
    const body = Object.fromEntries(given.map((option) => [option.name, valueOf(parameters.get(option.name), option)]));
    const found = await post(`workbench/${route}`, body);
    fill(notes, warning(warnings.get(found)));
    await present(found, answer);
  }
  return { element: h("div.stack", {}, heading(title), form, notes, answer), update };
}
