import { fill, h } from "../lib/dom.js";

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small", hint));
}

/** `onSubmit` gets the named controls' values. What it throws is shown above the button. */
export function form(fields, action, onSubmit, look = "primary") {
  const problem = h("p.problem", { role: "alert" });
  const submit = h("button.button", { class: look }, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    fill(problem);
    element.ariaBusy = "true";
    try {
      await onSubmit(Object.fromEntries(new FormData(element)));
    } catch (error) {
      if (error.name !== "AbortError") fill(problem, error.message);
    }
    element.ariaBusy = "false";
  };
  const element = h("form.form", { onsubmit }, fields, problem, submit);
  return element;
}
