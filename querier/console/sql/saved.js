// Saved queries and views: their list in the sidebar, and the dialog that saves one.

import { itemPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { parseTime } from "../lib/time.js";
import { text } from "../lib/values.js";
import { iconButton, select } from "../ui/controls.js";
import { field, input } from "../ui/forms.js";
import { confirmation, formDialog } from "../ui/overlays.js";
import { Slot } from "../ui/states.js";
import { selectionOf } from "./selection.js";

const KINDS = { query: "A saved query", view: "A view" };
const HINTS = {
  query: "It keeps its range and how it is shown. Those who may read its streams see it",
  view: "Any query can read it as a table, by this name",
};

export class Saved {
  #app;
  #schemas;
  #signal;
  #listeners;
  #slot;
  #items = [];
  #opened = { kind: "query", name: "", description: "" };

  /** The listeners are `onListed()` and `onOpen(sql, shown)`, where `shown` is for the URL. */
  constructor(app, schemas, listeners, signal) {
    this.#listeners = listeners;
    [this.#app, this.#schemas, this.#signal] = [app, schemas, signal];
    this.#slot = new Slot("div.saved", signal);
    this.element = this.#slot.element;
    this.#reload();
  }

  /** Saves under a name, in place of what the person has under it. */
  ask({ sql, display, range }, onSaved) {
    const { api, session } = this.#app;
    const name = input("name", { value: this.#opened.name, required: true, pattern: ".*\\S.*" });
    const about = field("Description", input("description", { value: this.#opened.description }));
    const kind = select(KINDS, this.#opened.kind, { name: "kind" });
    const [hint, warning] = [h("span"), h("p.note")];
    const isReplaced = (item) =>
      item.kind === kind.value &&
      (item.kind === "view"
        ? item.name.toLowerCase() === name.value.trim().toLowerCase()
        : item.name === name.value.trim() &&
          (item.author === session.name || item.path === this.#opened.path)) &&
      session.mayChange(item);
    const follow = () => {
      const old = this.#items.find(isReplaced);
      about.hidden = kind.value !== "view";
      fill(hint, HINTS[kind.value]);
      fill(warning, old && `This replaces ${old.author}'s ${old.kind} of that name.`).hidden = !old;
    };
    const save = async (values) => {
      const [old, title] = [this.#items.find(isReplaced), values.name.trim()];
      if (values.kind === "view") {
        const body = { query: sql, description: values.description };
        await api.send("PUT", itemPath("views", title), { body });
      } else {
        const body = filterOf(title, sql, display, range);
        await api.send(old ? "PUT" : "POST", old?.path ?? "/filters", { body });
      }
      this.#opened = { ...values, name: title, path: old?.path };
      await this.#reload();
      onSaved();
    };
    const fields = [field("Name", name), field("Save it as", kind, hint), about, warning];
    formDialog("Save", fields, "Save it", save, { signal: this.#signal }).oninput = follow;
    follow();
  }

  #reload() {
    const { api } = this.#app;
    return this.#slot.load(async (loading) => {
      const [filters, views] = await Promise.all(
        ["/filters", "/views"].map((path) => api.get(path, loading)),
      );
      this.#schemas.setViews(views);
      this.#listeners.onListed();
      const queries = filters.filter(({ query }) => query.filter_type === "sql").map(fromFilter);
      this.#items = [...queries, ...views.map(fromView)];
      const section = (title, kind, none) => {
        const entries = this.#items.filter((item) => item.kind === kind).map(this.#entry);
        return [h("h3", title), entries.length ? entries : h("p.muted", none)];
      };
      return [
        section("Queries", "query", "Choose Save to keep a query for your team."),
        section("Views", "view", "Save a query as a view, and others can select from it."),
      ];
    });
  }

  #entry = (item) => {
    const { api, session } = this.#app;
    const { name, author, sql, shown } = item;
    const open = () => {
      this.#opened = item;
      this.#listeners.onOpen(sql, shown);
    };
    const remove = () => {
      const act = () => api.send("DELETE", item.path).then(() => this.#reload());
      confirmation(`Delete ${name}?`, "It goes for everybody.", "Delete it", act, this.#signal);
    };
    const attributes = { type: "button", onclick: open, title: item.description || name };
    return h(
      "div.row",
      h("button.menu-item", attributes, h("span.cut", name), h("small.cut", author)),
      session.mayChange(item) && iconButton("trash", "Delete", remove),
    );
  };
}

/** pb takes only times for a `time_filter`, so a range such as 1h has a key of ours. */
function filterOf(name, sql, display, range) {
  const isFixed = [range.from, range.to].every((edge) => parseTime(edge));
  return {
    filter_name: name,
    stream_name: selectionOf(sql)?.table ?? "",
    query: { filter_type: "sql", filter_query: sql },
    time_filter: isFixed ? range : null,
    range,
    display,
  };
}

function fromFilter({ filter_id, filter_name, user_id, query, time_filter, range, display }) {
  const { from, to } = time_filter ?? range ?? {};
  return {
    kind: "query",
    path: itemPath("filters", filter_id),
    name: filter_name,
    description: "",
    author: user_id,
    sql: query.filter_query,
    shown: { view: text(display) || null, ...(from && { from: text(from), to: text(to) }) },
  };
}

function fromView({ name, description, author, query: sql }) {
  return { kind: "view", path: itemPath("views", name), name, description, author, sql };
}
