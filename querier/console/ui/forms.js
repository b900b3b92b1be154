import { fill, h } from "../lib/dom.js";

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small", hint));
}

export function input(name, attributes = {}) {
  return h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });
}

/** For something on each line. */
export function textLines(name, attributes) {
  return h("textarea.lines", { name, spellcheck: "false", ...attributes });
}

/** The items of a list that was typed with commas or on lines. */
export function typedList(text) {
  return [...new Set(text.split(/[,\n]/).map((item) => item.trim()))].filter(Boolean);
}

/** It narrows a list as one types. Enter does not send a form around it. */
export function filterBox(label, oninput, value) {
  const labels = { placeholder: label, "aria-label": label };
  const onkeydown = (event) => event.key === "Enter" && event.preventDefault();
  return h("input", { type: "search", value, oninput, onkeydown, ...labels });
}

/** For the inputs whose `list` is `id`. */
export function suggestions(id, values) {
  return h(
    "datalist",
    { id },
    values.map((value) => h("option", { value })),
  );
}

/** A form's values have its name only if it is ticked. */
export function checkbox(name, label, attributes = {}) {
  return h("label.check", h("input", { type: "checkbox", name, ...attributes }), label);
}

/**
 * `onSubmit` gets the named controls' values, and then the FormData, for names that repeat. What
 * it throws is shown above the button.
 */
export function form(fields, action, onSubmit, look = "primary") {
  const problem = h("p.problem", { role: "alert" });
  const submit = h("button.button", { class: look }, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    fill(problem);
    element.ariaBusy = "true";
    try {
      const data = new FormData(element);
      await onSubmit(Object.fromEntries(data), data);
    } catch (error) {
      if (error.name !== "AbortError") fill(problem, error.message);
    }
    element.ariaBusy = "false";
  };
  const element = h("form.form", { onsubmit }, fields, problem, submit);
  return element;
}
