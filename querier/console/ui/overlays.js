// Dialogs and popovers are the browser's own, so focus and Escape work as people expect.

import { fill, h } from "../lib/dom.js";
import { iconButton } from "./controls.js";
import { field, form, input } from "./forms.js";

/**
 * Opens at once. `onDismiss` is for when the person closes it; aborting `signal` just removes it.
 * A click outside closes it, unless it `isSticky`.
 */
export function dialog(
  title,
  content,
  { signal, onDismiss, isLarge = false, isSticky = false } = {},
) {
  const element = h(
    "dialog",
    {
      class: isLarge && "large",
      "aria-label": title,
      onmousedown: (event) => !isSticky && event.target === element && element.close(),
      onclose: () => {
        element.remove();
        if (!signal?.aborted) onDismiss?.();
      },
    },
    h(
      "header",
      h("h2", title),
      iconButton("close", "Close", () => element.close()),
    ),
    h("div.dialog-body", { tabindex: -1, autofocus: true }, content),
  );
  signal?.addEventListener("abort", () => element.close());
  document.body.append(element);
  element.showModal();
  return element;
}

/** A `form` in a dialog, which closes once `onSubmit` has succeeded. `onDone` gets its result. */
export function formDialog(title, fields, action, onSubmit, { look, onDone, ...options } = {}) {
  const submit = async (...values) => {
    try {
      const result = await onSubmit(...values);
      element.close();
      onDone?.(result);
    } catch (error) {
      // Closing the dialog does not stop the work, so its failure must still be seen.
      if (!element.open && error.name !== "AbortError")
        document.body.appendChild(element).showModal();
      throw error;
    }
  };
  const element = dialog(title, form(fields, action, submit, look), { isSticky: true, ...options });
  element.classList.add("has-form");
  element.querySelector(".form :is(input, select, textarea):not([readonly], :disabled)")?.focus();
  return element;
}

/** Asks before something that is hard to undo. Given a `name`, the person has to type it. */
export function confirmation(title, consequence, action, act, signal, name) {
  const fields = [h("p", consequence), name && field(`Type ${name} to confirm`, input("typed"))];
  const submit = ({ typed }) => {
    if (typed?.trim() !== name) throw new Error(`That is not ${name}.`);
    return act();
  };
  formDialog(title, fields, action, submit, { signal, look: "danger" });
}

/** Gives a button a panel. `content(close, signal)` is called each time that it opens. */
export function popover(trigger, content) {
  let open;
  const panel = h("div.popover", {
    popover: "auto",
    onbeforetoggle: ({ newState }) => {
      open?.abort();
      if (newState !== "open") return;
      open = new AbortController();
      const { left, right, top, bottom } = trigger.getBoundingClientRect();
      const isLeft = left < innerWidth / 2;
      panel.style.inset = `${bottom + 4}px ${isLeft ? `auto auto ${left}px` : `${innerWidth - right}px auto auto`}`;
      panel.style.maxHeight = `${innerHeight - bottom - 16}px`;
      if (innerHeight - bottom < 180) {
        const above = { top: "auto", bottom: `${innerHeight - top + 4}px`, maxHeight: `${top}px` };
        Object.assign(panel.style, above);
      }
      fill(
        panel,
        content(() => panel.hidePopover(), open.signal),
      );
    },
  });
  trigger.popoverTargetElement = panel;
  return h("span.has-popover", trigger, panel);
}

/** A popover of `items()`. It closes first, so that a dialog can give the focus back to `trigger`. */
export function menu(trigger, items) {
  return popover(trigger, (close) => {
    const element = h("div.menu", items());
    element.addEventListener("click", close, { capture: true });
    return element;
  });
}

export function menuItem(label, onclick, attributes = {}) {
  return h("button.menu-item", { type: "button", onclick, ...attributes }, label);
}
