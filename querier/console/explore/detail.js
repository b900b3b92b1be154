// One row in full.

import { h } from "../lib/dom.js";
import { formatTime } from "../lib/time.js";
import { cell, text } from "../lib/values.js";
import { button, copyButton, iconButton } from "../ui/controls.js";
import { longText, properties } from "../ui/properties.js";
import { columnButton } from "./fields.js";
import { levelLabel } from "./lines.js";
import { termButtons } from "./terms.js";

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
  const entries = Object.entries(record).filter(
    ([name, value]) => value !== "" || !name.startsWith("p_"),
  );
  const fields = properties(entries, {
    show: (name, value) =>
      name === stream.message ? h("em", "shown above") : longText(text(value), mark),
    tools: (name, value) => [
      termButtons(name, value, actions.narrow),
      columnButton(name, actions.chosen().includes(name), actions),
    ],
  });
  return [
    header,
    h("div.scroll", links, message && h("div.message-text", longText(message, mark)), fields),
  ];
}
