import { h } from "../lib/dom.js";
import { dialog } from "./overlays.js";

const SEARCHES = [
  ["timeout", "A whole word, in any text field and any letter case"],
  ['"connection refused"', "A phrase"],
  ["conn*  *refus*", "A word that begins with, or holds, that text"],
  ["level:error", "A word in one field"],
  ["service=api  service!=api", "A field's whole value"],
  ["status>=500", "A comparison"],
  ["trace_id:*", "A field that has a value"],
  ["-debug  NOT level:info", "Rows that do not match"],
  ["(a OR b) c", "Any of some terms. Otherwise all must match"],
];
const KEYS = [
  ["/", "Go to the search box, or to the SQL"],
  ["j  k  ↓  ↑", "Next and previous row. Enter opens one, and Esc closes it"],
  ["t", "Choose the time range"],
  ["l", "Start or stop live tail"],
  ["r", "Refresh a dashboard"],
  ["←  →  Enter", "In a chart: read each step, and zoom in on one"],
  ["Ctrl+Enter", "Run the SQL. Ctrl+Space completes a name"],
  ["?", "This help"],
];

export function showHelp() {
  const list = (pairs) =>
    h(
      "dl.help",
      pairs.map(([typed, meaning]) => [h("dt", typed), h("dd", meaning)]),
    );
  dialog("Help", [h("h3", "Searching"), list(SEARCHES), h("h3", "Keys"), list(KEYS)]);
}
