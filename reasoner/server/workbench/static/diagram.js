// Boxes and arcs where the server placed them.

import { h, svg } from "./dom.js";

const BAND_MARGIN = 10;
let drawn = 0;

const pixels = (left, top, width, height) => ({
  left: `${left}px`,
  top: `${top}px`,
  width: `${width}px`,
  height: `${height}px`,
});

function band({ step, extent: [first, last] }, { size, isDownward }) {
  const [start, length] = [first - BAND_MARGIN, last - first + 2 * BAND_MARGIN];
  const style = isDownward ? pixels(-70, start, size[0] + 80, length) : pixels(start, -26, length, size[1] + 36);
  return h("div.band", { style }, `step ${step}`);
}

/** `face(box)` makes each box's element. An arc into a box that `isCut` is drawn as broken. */
export function diagram(layout, face, isCut = () => false) {
  const id = `arrow${drawn++}`;
  const head = svg("path", { d: "M0,0.5L8,4L0,7.5z" });
  const size = { markerUnits: "userSpaceOnUse", markerWidth: 8, markerHeight: 8, refX: 7.5, refY: 4 };
  const marker = svg("marker", { id, ...size, orient: layout.isDownward ? 90 : 0 }, head);
  const arcs = layout.arcs.map(({ ends, path }) =>
    svg("path", { d: path, "marker-end": `url(#${id})`, class: isCut(layout.boxes[ends[1]]) && "cut" }),
  );
  const boxes = layout.boxes.map((box, number) => {
    const element = face(box);
    const light = (isLit) =>
      layout.arcs.forEach(({ ends }, i) => arcs[i].classList.toggle("lit", isLit && ends.includes(number)));
    element.addEventListener("pointerenter", () => light(true));
    element.addEventListener("pointerleave", () => light(false));
    Object.assign(element.style, pixels(...box.corner, ...box.size));
    return element;
  });
  return [
    layout.bands.map((one) => band(one, layout)),
    svg("svg", { class: "arcs", "aria-hidden": true }, marker, arcs),
    boxes,
  ];
}
