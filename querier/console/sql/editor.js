// A text area that is drawn over a coloured copy of its text, so editing is the browser's own.

import { fill, h } from "../lib/dom.js";
import { tokens } from "./tokens.js";

const MAX_COLOURED_CHARACTERS = 50_000;

export class Editor {
  #complete;
  #copy = h("pre", { "aria-hidden": true });
  #list = h("div.offers", { id: "offers", role: "listbox", hidden: true });
  #area;
  #found = { offers: [] };
  #current = 0;
  #asked = null;

  /** `complete(sql, caret, isAsked)` resolves to offers, as `Schemas.complete` does. */
  constructor(complete, onRun) {
    this.#complete = complete;
    this.#area = h("textarea", {
      spellcheck: "false",
      autocapitalize: "off",
      "aria-label": "SQL",
      "aria-controls": "offers",
      placeholder: "SELECT level, count(*) FROM app GROUP BY level",
      oninput: (event) => {
        this.#paint();
        if (event.inputType === "insertText") this.#offer(false);
        else this.#show({ offers: [] });
      },
      onkeydown: (event) => this.#onKey(event, onRun),
      onblur: () => this.#show({ offers: [] }),
      onclick: () => this.#show({ offers: [] }),
    });
    this.element = h("div.editor", h("div.sheet", this.#copy, this.#area), this.#list);
  }

  get value() {
    return this.#area.value;
  }

  set value(sql) {
    if (sql !== this.value) this.#area.value = sql;
    this.#paint();
  }

  focus() {
    this.#area.focus();
  }

  /** Underlines a token, and puts the caret there. */
  pointAt({ start }) {
    this.#paint(start);
    this.#area.setSelectionRange(start, start);
    this.#copy.querySelector(".wrong")?.scrollIntoView({ block: "nearest" });
  }

  insert(text, start = this.#area.selectionStart, end = this.#area.selectionEnd) {
    this.focus();
    this.#area.setSelectionRange(start, end);
    document.execCommand("insertText", false, text); // The one way that keeps Undo working.
    this.#show({ offers: [] });
  }

  #paint(wrongAt) {
    const sql = this.value;
    const parts = [];
    let done = 0;
    for (const { kind, text, start, end } of tokens(sql.slice(0, MAX_COLOURED_CHARACTERS))) {
      const attributes = { class: start === wrongAt ? `${kind} wrong` : kind, "data-start": start };
      parts.push(sql.slice(done, start), h("span", attributes, text));
      done = end;
    }
    fill(this.#copy, parts, `${sql.slice(done)}\n`);
  }

  async #offer(isAsked) {
    if (this.value.length > MAX_COLOURED_CHARACTERS) return;
    const asked = this.#complete(this.value, this.#area.selectionStart, isAsked);
    this.#asked = asked;
    const found = await asked;
    if (asked === this.#asked) this.#show(found);
  }

  #show(found, current = 0) {
    [this.#found, this.#current, this.#asked] = [found, current, null];
    const option = ({ label, detail, text }, place) => {
      const onmousedown = (event) => {
        event.preventDefault();
        this.insert(text, found.start, found.end);
      };
      const attributes = {
        id: `offer-${place}`,
        role: "option",
        "aria-selected": place === current,
      };
      return h("div", { ...attributes, onmousedown }, label, h("span.muted", detail));
    };
    fill(this.#list, found.offers.map(option)).hidden = !found.offers.length;
    this.#area.setAttribute("aria-activedescendant", this.#list.hidden ? "" : `offer-${current}`);
    if (this.#list.hidden) return;
    const near = [...this.#copy.children].findLast(({ dataset }) => dataset.start <= found.start);
    const { left, bottom } = (near ?? this.#copy).getBoundingClientRect();
    Object.assign(this.#list.style, { left: `${left - 8}px`, top: `${bottom + 4}px` });
  }

  #onKey(event, onRun) {
    const { offers, start, end } = this.#found;
    const by = { ArrowDown: 1, ArrowUp: offers.length - 1 }[event.key];
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      this.#show({ offers: [] });
      onRun();
    } else if (event.key === " " && event.ctrlKey) this.#offer(true);
    else if (!offers.length) return;
    else if (by !== undefined) this.#show(this.#found, (this.#current + by) % offers.length);
    else if (event.key === "Tab" || event.key === "Enter")
      this.insert(offers[this.#current].text, start, end);
    else if (/^(Escape|Arrow|Home|End)/.test(event.key)) return this.#show({ offers: [] });
    else return;
    event.preventDefault();
  }
}
