import { h, svg } from "../lib/dom.js";

// Strokes on a grid of 16 by 16.
const PATHS = {
  around: "M2 3h12M2 13h12M5 8h9M2 6.5 3.5 8 2 9.5",
  bell: "M3 11.5h10l-1.3-2V6.2a3.7 3.7 0 0 0-7.4 0v3.3zM6.8 13.7h2.4",
  check: "m3 8.5 3.5 3.5L13 4.5",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5v3l2 1.5",
  close: "m4 4 8 8M12 4l-8 8",
  column: "M2.5 3h11v10h-11zM6.2 3v10M9.8 3v10",
  copy: "M5.5 5.5h8v8h-8zM3 10.5h-.5v-8h8V3",
  corner: "m13 7-6 6M13 11l-2 2",
  down: "m4.5 6.5 3.5 3.5 3.5-3.5",
  download: "M8 2.5V10M5 7.5l3 3 3-3M3 13.5h10",
  edit: "m3 13 .6-3 7-7L13 5.4l-7 7zM9 4.6 11.4 7",
  grip: "M6 4v.1M10 4v.1M6 8v.1M10 8v.1M6 12v.1M10 12v.1",
  help: "M6 6a2 2 0 1 1 3 1.7c-.7.4-1 .8-1 1.6M8 12v.1",
  minus: "M4 8h8",
  more: "M3.5 8h.1M8 8h.1M12.5 8h.1",
  play: "M5 3.5v9L12 8z",
  plus: "M4 8h8M8 4v8",
  refresh: "M13 8a5 5 0 1 1-1.7-3.8L13 5.7M13 2.7v3h-3",
  save: "M4 2.5h8v11l-4-3-4 3z",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3 3",
  sort: "M5 3v10M2.5 10.5 5 13l2.5-2.5M11 13V3M8.5 5.5 11 3l2.5 2.5",
  theme: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5h3M8 8h4M8 11h3",
  tiles: "M2.5 2.5h11v11h-11zM2.5 7h11M8 7v6.5",
  trace: "M2 4h8M5 8h9M7 12h4",
  trash: "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
  up: "M8 13V3M4 7l4-4 4 4",
  user: "M8 2.5a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4M3 13.5c.5-4.3 9.5-4.3 10 0",
  warning: "M8 2.5 14 13H2zM8 7v2.5M8 11.3v.1",
  zoomOut: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3 3M5 7h4",
};

export function icon(name) {
  const path = svg("path", { d: PATHS[name] });
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, path);
}

export function logo(size) {
  return h("img", { src: import.meta.resolve("../logo.svg"), alt: "", width: size, height: size });
}
