import { fill, h, shortcuts } from "../lib/dom.js";
import { between, edges, formatTime, parseTime } from "../lib/time.js";
import { button } from "./controls.js";
import { field, form, input } from "./forms.js";
import { icon } from "./icons.js";
import { menuItem, popover } from "./overlays.js";

const PRESETS = new Map([
  ["5m", "Last 5 minutes"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["3h", "Last 3 hours"],
  ["12h", "Last 12 hours"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
]);

/** It changes `from` and `to` in the URL. The page tells it the range with `show`. */
export class RangePicker {
  #app;
  #range;
  #button = button(null, null, { title: "Time range (t)" });

  constructor(app, signal) {
    this.#app = app;
    this.element = popover(this.#button, (close) => this.#panel(close));
    shortcuts({ t: () => this.#button.click() }, signal);
  }

  show(range) {
    this.#range = range;
    fill(this.#button, icon("clock"), this.#describe(range), icon("down"));
  }

  #written(instant) {
    return formatTime(instant, this.#app.preferences.zone).slice(0, 19);
  }

  #describe({ from, to }) {
    const [start, end] = [from, to].map((text) => this.#written(parseTime(text)) || text);
    if (to === "now")
      return start === from ? (PRESETS.get(from) ?? `Last ${from}`) : `Since ${start}`;
    return `${start} – ${end.startsWith(start.slice(0, 11)) ? end.slice(11) : end}`;
  }

  #panel(close) {
    const { router, preferences } = this.#app;
    const choose = (range) => {
      close();
      router.set(range);
    };
    const presets = [...PRESETS].map(([from, label]) => {
      const isCurrent = from === this.#range.from;
      const attributes = { "aria-current": isCurrent, autofocus: isCurrent };
      return menuItem(label, () => choose({ from, to: null }), attributes);
    });
    const [first, last] = edges(this.#range).map((instant) => this.#written(instant));
    const time = (name, value) => input(name, { class: "mono", value });
    const zone = preferences.zone === "utc" ? "In UTC" : "In local time";
    const fields = [
      field("From", time("from", first), "A time, or a length such as 90m"),
      field("To", time("to", this.#range.to === "now" ? "now" : last), `${zone}, or now`),
    ];
    const apply = ({ from, to }) => choose(typedRange(from.trim(), to.trim(), preferences.zone));
    return h("div.range-panel", h("div", presets), form(fields, "Apply", apply));
  }
}

function typedRange(from, to, zone) {
  const isLength = /^(\d+ ?[smhdwMy] ?)+$/.test(from);
  if (isLength && to === "now") return { from, to: null };
  const end = to === "now" ? Date.now() : parseTime(to, zone);
  if (Number.isNaN(end)) throw new Error("Write To like 2026-03-04 10:00, or as now.");
  const start = isLength ? edges({ from, to: between(end, end).to })[0] : parseTime(from, zone);
  if (Number.isNaN(start)) throw new Error("Write From like 2026-03-04 10:00, or like 90m.");
  if (start >= end) throw new Error("From must be before To.");
  return { ...between(start, end), ...(to === "now" && { to: null }) };
}
