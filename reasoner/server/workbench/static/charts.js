// Charts, drawn by Plotly. It is large, so it is fetched when the first chart needs it.

import { h } from "./dom.js";

export const COLOURS = [
  "#0072b2",
  "#009e73",
  "#e69f00",
  "#c2331b",
  "#cc79a7",
  "#56b4e9",
  "#8c6d31",
  "#9b72c9",
  "#1b4965",
];
export const INK = "#1b2430";
const AXIS = {
  gridcolor: "#e8ecf1",
  zeroline: false,
  automargin: true,
  tickfont: { color: "#5d6875" },
  ticklabelstandoff: 4,
};
const CONFIG = { displayModeBar: false, showTips: false };
let library;

/** Plotly reads some tags in its labels, so users' text is escaped. */
export const inert = (text) => String(text).replace(/[&<>%]/g, (letter) => `&#${letter.charCodeAt(0)};`);

function plotly() {
  return (library ??= new Promise((resolve, reject) => {
    const onerror = () => ((library = undefined), reject(new Error("The chart library did not load.")));
    document.head.append(h("script", { src: "workbench/plotly.js", onload: () => resolve(window.Plotly), onerror }));
  }));
}

/** A chart that is drawn again in place. Its zoom lasts as long as `layout.uirevision` is the same. */
export class Chart {
  constructor(label, onClick) {
    this.element = h("div.chart", { role: "img", "aria-label": label });
    this.onClick = onClick;
  }

  async draw(traces, layout, config = {}) {
    const Plotly = await plotly();
    const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: INK };
    const axes = { xaxis: { ...AXIS, ...layout.xaxis }, yaxis: { ...AXIS, ...layout.yaxis } };
    const usual = {
      font,
      colorway: COLOURS,
      margin: { l: 8, r: 8, t: 8, b: 8 },
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
    };
    await Plotly.react(this.element, traces, { ...usual, ...layout, ...axes }, { ...CONFIG, ...config });
    if (this.observer) return;
    this.observer = new ResizeObserver(() => this.element.offsetParent && Plotly.Plots.resize(this.element));
    this.observer.observe(this.element);
    if (this.onClick) this.element.on("plotly_click", ({ points }) => this.onClick(points[0]));
  }
}
