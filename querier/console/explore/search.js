// One search: a stream, a range and a filter. Every part of the page reads through it.

import { rangeOf, span } from "../lib/time.js";
import { sqlName } from "../lib/values.js";
import { highlighter } from "./lines.js";
import { describeStream } from "./stream.js";

export class Search {
  #api;
  #translated;
  stream; // This is set even if the search itself is wrong.
  isValid = false;
  mark = highlighter([]);
  filter = "";

  constructor(api, params, signal) {
    this.#api = api;
    this.name = params.get("stream");
    this.range = rangeOf(params);
    this.isLive = params.has("live") && this.range.to === "now";
    this.order = params.get("order") === "oldest" && !this.isLive ? "oldest" : "newest";
    this.signal = signal;
    this.#translated = this.#translate(params.get("q") ?? "", params.get("where"));
    this.described = this.#describe();
  }

  async #describe() {
    const described = describeStream(this.#api, this.name, this.signal);
    await Promise.allSettled([described, this.#translated]);
    this.stream = await described;
    const { highlights, notes } = await this.#translated;
    Object.assign(this, { notes, mark: highlighter(highlights), isValid: true });
  }

  async #translate(search, where) {
    const found = search.trim()
      ? await this.#api.read(this.name, "search", { search }, this.signal)
      : { filter: "", highlights: [], notes: [] };
    this.filter =
      where && found.filter ? `(${found.filter}) AND (${where})` : where || found.filter;
    return found;
  }

  async read(route, body, signal) {
    await this.#translated;
    const selection = { ...span(this.range), filter: this.filter };
    return this.#api.read(this.name, route, { ...selection, ...body }, signal);
  }

  sql(columns = []) {
    const where = this.filter && ` WHERE ${this.filter}`;
    const order = `${sqlName(this.stream.time)}${this.order === "newest" ? " DESC" : ""}`;
    const selected = columns.map(sqlName).join(", ") || "*";
    return `SELECT ${selected} FROM ${sqlName(this.name)}${where} ORDER BY ${order}`;
  }
}
