// One row in full. Long values and long lists of fields come a part at a time.

import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { formatTime } from "../lib/time.js";
import { cell, text } from "../lib/values.js";
import { button, copyButton, iconButton } from "../ui/controls.js";
import { columnButton } from "./fields.js";
import { levelLabel } from "./lines.js";
import { termButtons } from "./terms.js";

const CHARACTERS_AT_A_TIME = 10_000;
const FIELDS_AT_A_TIME = 100;

export function detail({ router, preferences }, { stream, mark }, { record, cursor }, actions) {
  const at = `${cell(record, stream.time)}Z`;
  const [level, trace, message] = ["level", "trace", "message"].map((role) =>
    cell(record, stream[role]),
  );
  const header = h(
    "header.row",
    h("strong.mono", formatTime(stream.timeOf(record), preferences.zone)),
    level !== null && levelLabel(level),
    h("span.push"),
    copyButton(() => JSON.stringify(record, null, 2), "Copy as JSON"),
    iconButton("close", "Close the row", () => actions.openRow(null)),
  );
  const links = h(
    "div.row",
    button("Lines around", () => router.set({ around: cursor ?? at }), { icon: "around" }),
    trace && button("Trace", () => router.set({ trace, at }), { icon: "trace" }),
  );
  const field = ([name, value]) => {
    const tools = [
      termButtons(name, value, actions.narrow),
      columnButton(name, actions.chosen().includes(name), actions),
      copyButton(() => text(value), "Copy the value"),
    ];
    const shown = name === stream.message ? h("em", "shown above") : longText(text(value), mark);
    return h("div.property", h("dt", name), h("dd", shown), h("div.tools", tools));
  };
  const entries = Object.entries(record).filter(
    ([name, value]) => value !== "" || !name.startsWith("p_"),
  );
  const fields = gradually("dl", entries, FIELDS_AT_A_TIME, "fields", (some) => some.map(field));
  return [
    header,
    h("div.scroll", links, message && h("div.message-text", longText(message, mark)), fields),
  ];
}

export function longText(whole, mark = (part) => part) {
  return gradually("div.text", whole, CHARACTERS_AT_A_TIME, "characters", mark);
}

function gradually(name, whole, size, unit, render) {
  const element = h(name);
  const showFrom = (start) => {
    const left = whole.length - start - size;
    const onclick = () => {
      more.remove();
      showFrom(start + size);
    };
    const more = left > 0 && button(`Show more (${count(left)} ${unit} left)`, onclick);
    element.append(fill(new DocumentFragment(), render(whole.slice(start, start + size)), more));
  };
  showFrom(0);
  return element;
}
