// The streams and views with their columns, what is saved, and the queries run in this browser.

import { fill, h } from "../lib/dom.js";
import { formatTime } from "../lib/time.js";
import { clipped } from "../lib/values.js";
import { button, tabs } from "../ui/controls.js";
import { Slot } from "../ui/states.js";
import { spelled } from "./tokens.js";

const MAX_HISTORY = 50;
const MAX_REMEMBERED_CHARACTERS = 20_000;

export class Sidebar {
  #preferences;
  #history = h("div.history");

  /** `saved` is an element, or missing for one who may not use it. */
  constructor({ preferences }, schemas, editor, saved, signal) {
    this.#preferences = preferences;
    this.editor = editor;
    const streams = new Slot("div", signal);
    this.listTables = () =>
      streams.load(async () => {
        const all = await schemas.tables();
        return all.length
          ? all.map((table) => this.#stream(table, schemas))
          : h("p.muted", "No streams yet.");
      });
    this.listTables();
    const panels = { streams: streams.element, saved, history: this.#history };
    const list = h("div.field-list");
    this.show = (name) => {
      choices.choose(name);
      fill(list, panels[name]);
    };
    const choices = tabs(
      { streams: "Streams", ...(saved && { saved: "Saved" }), history: "History" },
      this.show,
    );
    this.show("streams");
    this.#drawHistory();
    this.element = h("aside.fields", choices, list);
  }

  remember(sql) {
    if (sql.length > MAX_REMEMBERED_CHARACTERS) return;
    const others = this.#preferences.get("history", []).filter((entry) => entry.sql !== sql);
    this.#preferences.set("history", [{ sql, at: Date.now() }, ...others].slice(0, MAX_HISTORY));
    this.#drawHistory();
  }

  #stream({ name, kind }, schemas) {
    const item = (label, type) =>
      h(
        "button.field-name",
        { type: "button", onclick: () => this.editor.insert(spelled(label)) },
        h("span", label),
        h("small.push", type),
      );
    const columns = h("div");
    const ontoggle = async () =>
      fill(
        columns,
        (await schemas.columns(name)).map((column) => item(column.name, column.type)),
      );
    return h(
      "details",
      { ontoggle },
      h("summary", name, kind === "view" && h("small", " view")),
      columns,
    );
  }

  #drawHistory() {
    const entries = this.#preferences.get("history", []);
    const entry = ({ sql, at }) => {
      const onclick = () => this.editor.insert(sql, 0, this.editor.value.length);
      const when = formatTime(at, this.#preferences.zone).slice(0, 16);
      return h(
        "button.menu-item",
        { type: "button", onclick },
        h("code", clipped(sql, 160)),
        h("small", when),
      );
    };
    const clear = () => {
      this.#preferences.set("history", []);
      this.#drawHistory();
    };
    const none = h("p.muted", "Queries that you run are kept here, in this browser.");
    fill(
      this.#history,
      entries.map(entry),
      entries.length ? button("Clear history", clear, { look: "quiet" }) : none,
    );
  }
}
