// Writes terms for the search box. Only the server reads them.

import { text } from "../lib/values.js";
import { iconButton } from "../ui/controls.js";

const MAX_VALUE_CHARACTERS = 2000; // A whole search may have 4,096.

function quoted(value) {
  return `"${value.replace(/["\\]/g, "\\$&")}"`;
}

export function term(field, value, isWanted = true) {
  const name = /^(?!(AND|OR|NOT)$)[\w@][\w.]*$/.test(field) ? field : quoted(field);
  if (value === null) return `${isWanted ? "-" : ""}${name}:*`;
  return `${name}${isWanted ? "=" : "!="}${typeof value === "string" ? quoted(value) : text(value)}`;
}

/** The search, narrowed by one more term. */
export function narrowed(search, added) {
  let outside = search.replace(/"(\\.|[^"\\])*"/gs, "");
  while (/\([^()]*\)/.test(outside)) outside = outside.replace(/\([^()]*\)/g, " ");
  if (/\bOR\b/.test(outside)) return `(${search}) ${added}`;
  return ` ${search}`.endsWith(` ${added}`) ? search : `${search} ${added}`.trim();
}

/** `narrow(term)` is the page's. */
export function termButtons(field, value, narrow) {
  if (Array.isArray(value) || text(value).length > MAX_VALUE_CHARACTERS) return [];
  return [
    iconButton("plus", "Include", () => narrow(term(field, value))),
    iconButton("minus", "Exclude", () => narrow(term(field, value, false))),
  ];
}
