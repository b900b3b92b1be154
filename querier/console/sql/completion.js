// What could come at the caret: tables after FROM, and else columns, functions and keywords.

import { between } from "../lib/time.js";
import { sqlName } from "../lib/values.js";
import { KEYWORDS, spelled, tokens } from "./tokens.js";

const MAX_OFFERS = 12;
const FUNCTIONS = `abs approx_distinct approx_percentile_cont array_has avg coalesce concat count
  date_bin date_part date_trunc first_value ip_in_cidr json_get lag last_value lead length lower max
  median min now nullif regexp_like regexp_replace replace round row_number search split_part
  starts_with stddev substr sum to_char to_timestamp trim unnest upper`.split(/\s+/);

export class Schemas {
  #api;
  #usual;
  #signal;
  #columns = new Map();

  /** `usual` is the stream whose columns are offered until the SQL names one. */
  constructor({ api, session }, usual, signal) {
    this.#usual = usual;
    this.#api = api;
    this.#signal = signal;
    this.streams = api.streams(signal).catch(() => []); // SQL runs without completion too.
    this.views = session.may("use_saved") ? api.get("/views", signal).catch(() => []) : [];
  }

  /** The views have changed, and so may have their columns. */
  setViews(views) {
    this.views = views;
    for (const { name } of views) this.#columns.delete(name);
  }

  columns(stream) {
    if (!this.#columns.has(stream)) {
      const forget = () => this.#columns.delete(stream) && [];
      this.#columns.set(stream, this.#describe(stream).catch(forget));
    }
    return this.#columns.get(stream);
  }

  /** Each has a `name` and a `kind`. A stream hides a view of its name. */
  async tables() {
    const [streams, views] = await Promise.all([this.streams, this.views]);
    const taken = new Set(streams.map(({ name }) => name));
    return [
      ...streams.map(({ name }) => ({ name, kind: "stream" })),
      ...views.filter(({ name }) => !taken.has(name)).map(({ name }) => ({ name, kind: "view" })),
    ];
  }

  async #describe(table) {
    if ((await this.streams).some(({ name }) => name === table))
      return this.#api.columns(table, this.#signal);
    const sql = `SELECT * FROM ${sqlName(table)} LIMIT 0`;
    const response = await this.#api.query(sql, between(0, 1), { fields: true }, this.#signal);
    return (await response.json()).fields.map((name) => ({ name, type: "column" }));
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
    const tables = await this.tables();
    const streams = tables.map(({ name }) => name);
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
      ? tables.map(({ name, kind }) => offer(name, kind, spelled(name)))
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
