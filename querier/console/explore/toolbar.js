// The stream, the search box, the range, and the SQL that they stand for.

import { fill, h, shortcuts } from "../lib/dom.js";
import { rangeOf } from "../lib/time.js";
import { clipped } from "../lib/values.js";
import { button, iconButton } from "../ui/controls.js";
import { showHelp } from "../ui/help.js";
import { icon } from "../ui/icons.js";
import { RangePicker } from "../ui/range-picker.js";

// What means nothing in another stream.
const OF_A_STREAM = ["col", "field", "of", "row", "where", "pattern"];

export class Toolbar {
  #router;
  #range;
  #names = [];
  #streams;
  #box;
  #sent;
  #live;
  #pattern = h("span");
  #sql = h("div.row.sql-line");
  #notes = h("div");
  notice = h("div");

  constructor(app, reload, signal) {
    const { router } = app;
    this.#router = router;
    this.#range = new RangePicker(app, signal);
    const forgotten = Object.fromEntries(OF_A_STREAM.map((name) => [name, null]));
    this.#streams = h("select.streams", {
      "aria-label": "Stream",
      onchange: () => router.set({ ...forgotten, stream: this.#streams.value }),
    });
    const submit = () => {
      const q = this.#box.value.trim();
      if (q === (router.params.get("q") ?? "")) reload();
      else router.set({ q: q || null, row: null });
    };
    // Not an input, which would drop the line breaks of a value that was clicked.
    this.#box = h("textarea", {
      rows: 1,
      wrap: "off",
      spellcheck: "false",
      "aria-label": "Search",
      placeholder: 'Search:  timeout  "exact phrase"  level:error  status>=500  -healthcheck',
      onkeydown: (event) => {
        if (event.key === "Escape") this.#box.blur();
        if (event.key !== "Enter" || event.isComposing) return;
        event.preventDefault();
        submit();
      },
    });
    const toggleLive = () => {
      const from = rangeOf(router.params).to === "now" ? router.params.get("from") : "15m";
      const isLive = this.#live.ariaPressed === "true";
      router.set(isLive ? { live: null } : { live: 1, from, to: null, view: null, row: null });
    };
    this.#live = button([h("i.dot"), "Live"], toggleLive, { title: "Follow new rows (l)" });
    shortcuts({ "/": () => this.#box.focus(), l: toggleLive }, signal);
    const help = iconButton("help", "How to search", showHelp);
    const box = h("div.search-box", icon("search"), this.#pattern, this.#box, help);
    const run = button("Search", submit, { look: "primary" });
    const controls = h("div.row", this.#streams, box, this.#range.element, run, this.#live);
    this.element = h("div.toolbar", controls, this.#sql, this.#notes, this.notice);
  }

  list(names) {
    const chosen = this.#router.params.get("stream");
    this.#names = names;
    const all = !chosen || names.includes(chosen) ? names : [chosen, ...names];
    fill(
      this.#streams,
      all.map((name) => h("option", name)),
    ).value = chosen;
  }

  show(search, params) {
    this.list(this.#names);
    // What was typed but not yet sent outlasts a change of range.
    if (params.get("q") !== this.#sent) this.#box.value = params.get("q") ?? "";
    this.#sent = params.get("q");
    this.#range.show(search.range);
    this.#live.ariaPressed = String(search.isLive);
    const drop = () => this.#router.set({ where: null, pattern: null });
    const label = clipped(params.get("pattern") ?? params.get("where"), 40);
    const chip = h("span.chip", label, iconButton("close", "Remove the pattern", drop));
    fill(this.#pattern, params.has("where") && chip);
    for (const part of [this.#sql, this.#notes, this.notice]) fill(part);
  }

  explain(search) {
    const sql = search.sql();
    const href = this.#router.href("sql", { sql: `${sql} LIMIT 1000`, ...search.range });
    fill(this.#sql, h("code", { title: sql }, sql), h("a", { href }, "Open in SQL"));
    fill(
      this.#notes,
      search.notes.map((note) => h("p.note", note)),
    );
  }
}
