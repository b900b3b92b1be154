// What could come at the caret: streams after FROM, and else their columns, functions and keywords.

import { sqlName } from "../lib/values.js";
import { KEYWORDS, tokens } from "./tokens.js";

const MAX_OFFERS = 12;
const FUNCTIONS = `abs approx_distinct approx_percentile_cont array_has avg coalesce concat count
  date_bin date_part date_trunc first_value ip_in_cidr json_get lag last_value lead length lower max
  median min now nullif regexp_like regexp_replace replace round row_number search split_part
  starts_with stddev substr sum to_char to_timestamp trim unnest upper`.split(/\s+/);

/** A name as it must be written. */
export function spelled(name) {
  const isPlain = /^[a-z_][a-z\d_]*$/.test(name) && !KEYWORDS.includes(name.toUpperCase());
  return isPlain ? name : sqlName(name);
}

export class Schemas {
  #api;
  #usual;
  #signal;
  #columns = new Map();

  /** `usual` is the stream whose columns are offered until the SQL names one. */
  constructor(api, usual, signal) {
    this.#usual = usual;
    this.#api = api;
    this.#signal = signal;
    this.streams = api.streams(signal).catch(() => []); // SQL runs without completion too.
  }

  columns(stream) {
    if (!this.#columns.has(stream)) {
      const forget = () => this.#columns.delete(stream) && [];
      this.#columns.set(stream, this.#api.columns(stream, this.#signal).catch(forget));
    }
    return this.#columns.get(stream);
  }

  /** Offers of { label, detail, text }, to replace what lies from `start` to `end`. */
  async complete(sql, caret, isAsked) {
    const all = tokens(sql);
    const at = all.find(({ start, end, kind }) => start < caret && caret <= end && kind !== "sign");
    const start = at?.start ?? caret;
    const before = all.findLast(({ end }) => end <= start)?.text ?? "";
    if (at ? at.name === undefined : !isAsked && !(before === "." && sql[caret - 1] === ".")) {
      return { offers: [] };
    }
    if (/^as$/i.test(before) && !isAsked) return { offers: [] };
    const typed = sql.slice(start, caret).replace(/^"/, "").toLowerCase();
    const streams = (await this.streams).map(({ name }) => name);
    const named = streams.filter((stream) => all.some(({ name }) => name === stream));
    const columns = (
      await Promise.all(
        (named.length ? named : streams.filter((name) => name === this.#usual)).map((stream) =>
          this.columns(stream),
        ),
      )
    ).flat();
    const offer = (label, detail, text = label) => ({ label, detail, text });
    const known = /^(from|join|describe)$/i.test(before)
      ? streams.map((name) => offer(name, "stream", spelled(name)))
      : [
          ...columns.map(({ name, type }) => offer(name, type, spelled(name))),
          ...FUNCTIONS.map((name) => offer(name, "function", `${name}(`)),
          ...KEYWORDS.map((word) => offer(word, "keyword")),
        ];
    const place = ({ label }) => label.toLowerCase().indexOf(typed);
    const isInName = (one) =>
      typed.length > 1 && place(one) > 0 && !["function", "keyword"].includes(one.detail);
    const fitting = [...known.filter((one) => place(one) === 0), ...known.filter(isInName)];
    const isWhole = fitting.some(({ text }) => text.toLowerCase() === at?.text.toLowerCase());
    const offers = [...new Map(fitting.map((one) => [one.text, one])).values()];
    // A quote that is still open would take in the rest of the statement.
    const end = at && /^[^"]|^".*"$/.test(at.text) ? at.end : caret;
    return { start, end, offers: isWhole && !isAsked ? [] : offers.slice(0, MAX_OFFERS) };
  }
}
