// Names and values. Long values and long lists come a part at a time.

import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { text } from "../lib/values.js";
import { button, copyButton } from "./controls.js";
import { dialog } from "./overlays.js";

const CHARACTERS_AT_A_TIME = 10_000;
const FIELDS_AT_A_TIME = 100;

/** `show(name, value)` and `tools(name, value)` are optional. */
export function properties(entries, { show = (_, value) => longText(text(value)), tools } = {}) {
  const property = ([name, value]) => {
    const buttons = [tools?.(name, value), copyButton(() => text(value), "Copy the value")];
    return h("div.property", h("dt", name), h("dd", show(name, value), h("div.tools", buttons)));
  };
  return gradually("dl", entries, FIELDS_AT_A_TIME, "fields", (some) => some.map(property));
}

export function recordDialog(title, record, signal) {
  dialog(title, properties(Object.entries(record)), { signal });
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
