import { copy, h } from "../lib/dom.js";
import { icon } from "./icons.js";

/** `look` is "primary", "quiet" or "danger". Other options become attributes. */
export function button(label, onclick, { icon: name, look, ...attributes } = {}) {
  const all = { type: "button", class: look, onclick, ...attributes };
  return h("button.button", all, name && icon(name), label);
}

export function iconButton(name, label, onclick, attributes) {
  const labels = { title: label, "aria-label": label };
  return button(null, onclick, { icon: name, look: "quiet square", ...labels, ...attributes });
}

/** A button in a table's row. Someone who hears it read is told which row. */
export function rowAction(label, subject, onclick) {
  return button(label, onclick, { look: "quiet", "aria-label": `${label}: ${subject}` });
}

/** `source` gives the text when it is wanted. */
export function copyButton(source, label = "Copy") {
  const element = iconButton("copy", label, async () => {
    await copy(source());
    element.replaceChildren(icon("check"));
    setTimeout(() => element.replaceChildren(icon("copy")), 1500);
  });
  return element;
}

/** `choices` maps each value to its label. `element.choose(value)` marks one. */
export function tabs(choices, onChoose) {
  const buttons = Object.entries(choices).map(([value, label]) =>
    h("button.tab", { type: "button", value, onclick: () => onChoose(value) }, label),
  );
  const choose = (value) => {
    for (const each of buttons) each.setAttribute("aria-pressed", each.value === value);
  };
  return Object.assign(h("div.tabs", { role: "group" }, buttons), { choose });
}

export function select(choices, value, attributes = {}) {
  const options = Object.entries(choices).map(([key, label]) => h("option", { value: key }, label));
  return Object.assign(h("select", attributes, options), { value });
}

/** `tone` is "good", "bad", "warn" or "accent". */
export function badge(label, tone) {
  return h("span.badge", { class: tone }, label);
}

export function meter(share, color) {
  return h("span.meter", h("span", { style: { width: `${share * 100}%`, background: color } }));
}

export function card(title, ...content) {
  return h("section.card", h("h2", title), content);
}

/** One figure, for a row of `.tiles`. */
export function tile(title, value, note, tone) {
  return h("div.card.tile", { class: tone }, h("h2", title), h("strong", value), h("small", note));
}

/** Each is a name and a value, or false. */
export function facts(pairs) {
  const line = ([name, value]) => [h("dt", name), h("dd", value)];
  return h("dl.facts", pairs.filter(Boolean).map(line));
}

export function codeBlock(code) {
  return h(
    "div.code-block",
    h("pre", code),
    copyButton(() => code),
  );
}
