// A window on something large: drag or arrow keys to pan, wheel or + and − to zoom, 0 to fit.

import { download, fill, h } from "./dom.js";
import { choice } from "./parts.js";

const PADDING = 28;
const LARGEST = 1.1; // the most that fitting enlarges
const ARROWS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;
  size = [1, 1];
  stage = h("div.stage");

  /** Unless it `takesWheel`, the wheel scrolls the page, and zooms only with Ctrl. */
  constructor(label, { takesWheel = false } = {}) {
    this.takesWheel = takesWheel;
    const button = (words, title, onclick) => h("button", { title, "aria-label": title, onclick }, words);
    const tools = [
      button("+", "Zoom in", () => this.zoom(1.25)),
      button("−", "Zoom out", () => this.zoom(0.8)),
      button("Fit", "Fit to the window", () => this.fit()),
    ];
    this.element = h(
      "div.viewport",
      { tabindex: 0, role: "group", "aria-label": label },
      h("div.tools", {}, tools),
      this.stage,
    );
    this.element.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.element.addEventListener("pointerdown", (event) => this.onPress(event));
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    this.element.addEventListener(
      "focusin",
      ({ target }) => this.stage.contains(target) && target.matches(":focus-visible") && this.reveal(target),
    );
    new ResizeObserver(() => this.isMoved || this.home?.()).observe(this.element);
  }

  /** Start again with a thing of this size. If it is unreadable whole, start at `least` scale around a `point`. */
  frame(size, point, least = 0) {
    this.size = size;
    Object.assign(this.stage.style, { width: `${size[0]}px`, height: `${size[1]}px` });
    this.home = () => {
      this.fit();
      if (this.scale < least) this.centre(point, least);
      this.isMoved = false;
    };
    this.home();
  }

  get room() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  fit() {
    const scales = this.room.map((room, axis) => (room - 2 * PADDING) / this.size[axis]);
    this.centre([0, 0], Math.max(Math.min(...scales, LARGEST), 0.02));
  }

  /** As near to centring the point as leaves no more empty space than there must be. */
  centre(point, scale) {
    const [x, y] = this.room.map((room, axis) => {
      const spare = room - scale * this.size[axis];
      return spare > 2 * PADDING - 1
        ? spare / 2
        : Math.max(spare - PADDING, Math.min(PADDING, room / 2 - scale * point[axis]));
    });
    this.place(x, y, scale);
  }

  place(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale, isMoved: true });
    this.stage.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }

  zoom(factor, [x, y] = this.room.map((room) => room / 2)) {
    const ratio = Math.min(Math.max(this.scale * factor, 0.02), 8) / this.scale;
    this.place(x - ratio * (x - this.x), y - ratio * (y - this.y), ratio * this.scale);
  }

  reveal(element) {
    const [inner, outer] = [element, this.element].map((one) => one.getBoundingClientRect());
    const shift = (low, high) =>
      Math.max(outer[low] + PADDING - inner[low], 0) + Math.min(outer[high] - PADDING - inner[high], 0);
    this.place(this.x + shift("left", "right"), this.y + shift("top", "bottom"));
  }

  onWheel(event) {
    if (!event.ctrlKey && (!this.takesWheel || event.target.closest(".scrolls"))) return;
    event.preventDefault();
    const { left, top } = this.element.getBoundingClientRect();
    this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.04 : 0.0015)), [event.clientX - left, event.clientY - top]);
  }

  onPress(press) {
    if (press.button) return;
    const { x, y } = this;
    const dragging = new AbortController();
    const move = (event) => {
      const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY];
      // Once it is a drag, the pointer is captured, so that letting go over a state does not click it.
      if (Math.hypot(dx, dy) > 4) this.element.setPointerCapture(press.pointerId);
      if (this.element.hasPointerCapture(press.pointerId)) this.place(x + dx, y + dy);
    };
    addEventListener("pointermove", move, { signal: dragging.signal });
    for (const end of ["pointerup", "pointercancel"])
      addEventListener(end, () => dragging.abort(), { signal: dragging.signal });
  }

  onKey(event) {
    const zoom = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) this.place(this.x + ARROWS[event.key][0], this.y + ARROWS[event.key][1]);
    else if (zoom) this.zoom(zoom);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }
}

/** The server's SVG pictures, one at a time. As images they can run nothing. `titles` names them. */
export function gallery(pictures, titles) {
  const viewport = new Viewport("Picture");
  const names = Object.keys(pictures);
  let shown;
  function show(name) {
    shown = name;
    const onload = ({ target: { naturalWidth: width, naturalHeight: height } }) => {
      const maxHeight = `min(${height + 2 * PADDING}px, 100dvh - 90px)`;
      Object.assign(viewport.element.style, { aspectRatio: width / height, maxHeight });
      viewport.frame([width, height]);
    };
    const src = `data:image/svg+xml,${encodeURIComponent(pictures[name])}`;
    fill(viewport.stage, h("img", { src, alt: titles[name], draggable: "false", onload }));
  }
  show(names[0]);
  const tabs =
    names.length > 1
      ? choice("Picture", Object.fromEntries(names.map((name) => [name, titles[name]])), shown, show)
      : h("h2", {}, titles[shown]);
  const save = h("button", { onclick: () => download(`${shown}.svg`, pictures[shown]) }, "Save SVG");
  return h("div.card.gallery", {}, h("div.row.spread", {}, tabs, save), viewport.element);
}
