// How a row looks as one line. Text is cut short before anything else is done with it.

import { h } from "../lib/dom.js";
import { formatTime } from "../lib/time.js";
import { cell, clipped, text } from "../lib/values.js";
import { severity } from "./stream.js";

const LINE_CHARACTERS = 320;
const CELL_CHARACTERS = 48;
const LEAD_CHARACTERS = 30; // Of a line's start, and before a match that lies deep in it.
const UNSAID = new Set(["p_timestamp", "p_tags", "p_metadata"]);

/** A function from text to nodes, in which these pieces are marked in any letter case. */
export function highlighter(pieces) {
  const escaped = pieces
    .toSorted((a, b) => b.length - a.length)
    .map((piece) => piece.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(`(${escaped.join("|") || "(?!)"})`, "i");
  const mark = (whole) =>
    whole.split(pattern).map((part, place) => (place % 2 ? h("mark", part) : part));
  return Object.assign(mark, { find: (whole) => whole.search(pattern) });
}

export function rowClass(stream, record) {
  return severity(cell(record, stream.level));
}

export function levelLabel(value) {
  return h("span.level", { class: severity(value) }, clipped(value, CELL_CHARACTERS));
}

/** A grid's columns: the time, the chosen fields, and a line with all the rest. */
export function gridColumns({ stream, chosen, sample, zone, mark }) {
  const said = new Set([...UNSAID, ...chosen, stream.time, stream.message]);
  const field = (name) => {
    const lengths = sample.map(({ record }) => text(cell(record, name)).length);
    const show =
      name === stream.level ? levelLabel : (value) => mark(clipped(value, LINE_CHARACTERS));
    return {
      title: name,
      characters: Math.min(CELL_CHARACTERS, Math.max(5, name.length + 1, ...lengths)),
      isNumber: stream.columns.some((column) => column.name === name && column.type === "number"),
      render: ({ record }) => show(cell(record, name)),
    };
  };
  const time = {
    title: zone === "utc" ? "Time (UTC)" : "Time",
    characters: 23,
    render: ({ record }) => h("span.muted", formatTime(stream.timeOf(record), zone)),
  };
  const rest = {
    title: stream.message ?? "Fields",
    characters: 36,
    grows: true,
    render: ({ record }) => line(record, text(cell(record, stream.message)), said, mark),
  };
  return [time, ...chosen.map(field), rest];
}

/** It makes as few nodes as it can: collecting them again is what makes scrolling stutter. */
function line(record, message, said, mark) {
  const pairs = [""];
  let room = LINE_CHARACTERS - message.length;
  for (const name in record) {
    if (room <= 0) break;
    if (said.has(name) || record[name] === "") continue;
    const value = clipped(record[name], room);
    room -= name.length + value.length + 3;
    const [first, ...rest] = mark(value.replace(/\s+/g, " "));
    const gap = message || pairs[0] ? "  " : "";
    pairs.push(`${pairs.pop()}${gap}${name.replace(/\s+/g, " ")}=${first}`, ...rest);
  }
  return [
    mark(excerpt(message, mark)),
    h("span.pairs", { class: message ? "aside" : null }, pairs),
  ];
}

/** The start of a message and, if the first match lies deep in it, from there on. */
function excerpt(message, mark) {
  const at = mark.find(message);
  let shown = message;
  if (at > 3 * LEAD_CHARACTERS) {
    const start = message.slice(0, LEAD_CHARACTERS).split("\n")[0];
    const lead = message
      .slice(at - LEAD_CHARACTERS, at)
      .split("\n")
      .at(-1);
    shown = `${start} … ${lead}${message.slice(at)}`;
  }
  return clipped(shown, LINE_CHARACTERS).replace(/\r?\n\s*/g, " ↵ ");
}

/** A page of the API as rows. */
export function rowsOf({ records, cursors = [] }) {
  return records.map((record, place) => ({ record, cursor: cursors[place] }));
}
