// The list of fields. Opening one shows its most common values among the rows of the search.

import { fill, h } from "../lib/dom.js";
import { compact, count, percent, plural } from "../lib/format.js";
import { clipped } from "../lib/values.js";
import { iconButton, meter } from "../ui/controls.js";
import { filterBox } from "../ui/forms.js";
import { Slot } from "../ui/states.js";
import { term, termButtons } from "./terms.js";

const MAX_LISTED = 200;
const TOP_VALUES = 8;
const GLYPHS = { text: "t", number: "#", boolean: "b", time: "d", list: "[]" };

export class Fields {
  #actions;
  #search;
  #chosen = [];
  #opened = [];
  #values = new Map(); // For each open field, its values in this search.
  #list = h("div.field-list");
  #filter = filterBox("Filter fields", () => this.#draw());
  element = h("aside.fields", { "aria-label": "Fields" }, this.#filter, this.#list);

  constructor(actions) {
    this.#actions = actions;
  }

  show(search, chosen, opened) {
    const isSame =
      JSON.stringify([chosen, opened]) === JSON.stringify([this.#chosen, this.#opened]);
    if (search === this.#search && isSame) return;
    if (search !== this.#search) this.#values.clear();
    [this.#search, this.#chosen, this.#opened] = [search, chosen, opened];
    this.#draw();
  }

  #draw() {
    const wanted = this.#filter.value.toLowerCase();
    const focused =
      this.#list.contains(document.activeElement) && document.activeElement.dataset.key;
    const found = (this.#search?.stream.columns ?? []).filter(({ name }) =>
      name.toLowerCase().includes(wanted),
    );
    const group = (title, columns) =>
      columns.length > 0 && [h("h3", title), columns.map((column) => this.#item(column))];
    const isChosen = ({ name }) => this.#chosen.includes(name);
    const isOwn = ({ name }) => name.startsWith("p_");
    const others = found.filter((column) => !isChosen(column)).sort((a, b) => isOwn(a) - isOwn(b));
    const hidden = others.length - MAX_LISTED;
    fill(
      this.#list,
      group("Columns", found.filter(isChosen)),
      group("Fields", others.slice(0, MAX_LISTED)),
      hidden > 0 && h("p.muted", `${count(hidden)} more. Type above to find one.`),
      !found.length && h("p.muted", "No field has that name."),
    );
    if (focused) this.#list.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus();
  }

  #item({ name, type, siblingOf }) {
    const [isOpen, isChosen] = [this.#opened, this.#chosen].map((names) => names.includes(name));
    const title = siblingOf
      ? `${name}: the values of ${siblingOf} that are ${type}`
      : `${name} (${type})`;
    const opener = h(
      "button.field-name",
      {
        type: "button",
        title,
        "aria-expanded": isOpen,
        "data-key": `open ${name}`,
        onclick: () => this.#actions.toggleField(name),
      },
      h("i", { "aria-hidden": true }, GLYPHS[type]),
      h("span", name),
    );
    const chooser = columnButton(name, isChosen, this.#actions);
    return h("div.field-item", h("div.row", opener, chooser), isOpen && this.#valuesOf(name));
  }

  #valuesOf(field) {
    const search = this.#search;
    if (!this.#values.has(field)) {
      const slot = new Slot("div.values", search.signal);
      slot.load(async (signal) =>
        this.#describe(field, await search.read("values", { field, limit: TOP_VALUES }, signal)),
      );
      this.#values.set(field, slot.element);
    }
    return this.#values.get(field);
  }

  #describe(field, { values, distinct, total, missing }) {
    const { narrow } = this.#actions;
    const line = ({ value, count: rows }) => {
      const buttons = termButtons(field, value, narrow);
      const label = value === null ? h("em", "no value") : clipped(value, 100) || h("em", "empty");
      const title = `${clipped(value, 500)}\n${plural(rows, "row")}`;
      const onclick = () => narrow(term(field, value));
      return h(
        "div.value",
        h("button.name", { type: "button", title, onclick, disabled: !buttons.length }, label),
        h("span.muted", `${compact(rows)} · ${percent(rows / total)}`),
        h("div.tools", buttons),
        meter(rows / total),
      );
    };
    const all = missing ? [...values, { value: null, count: missing }] : values;
    return [all.map(line), h("p.muted", plural(distinct, "different value"))];
  }
}

export function columnButton(name, isChosen, actions) {
  const label = `${isChosen ? "Remove" : "Add"} the column ${name}`;
  const attributes = { "aria-pressed": isChosen, "data-key": `column ${name}` };
  return iconButton("column", label, () => actions.toggleColumn(name), attributes);
}
