// Dialogs and popovers are the browser's own, so focus and Escape work as people expect.

import { fill, h } from "../lib/dom.js";
import { iconButton } from "./controls.js";
import { form } from "./forms.js";

/** Opens at once. `onDismiss` is for when the person closes it; aborting `signal` just removes it. */
export function dialog(title, content, { signal, onDismiss, isLarge = false } = {}) {
  const element = h(
    "dialog",
    {
      class: isLarge && "large",
      "aria-label": title,
      onmousedown: (event) => event.target === element && element.close(),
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

/** Asks before something that is hard to undo, and stays open if `act` fails. */
export function confirmation(title, consequence, action, act, signal) {
  const submit = async () => {
    await act();
    element.close();
  };
  const element = dialog(title, form(h("p", consequence), action, submit, "danger"), { signal });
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
      const { left, right, bottom } = trigger.getBoundingClientRect();
      const isLeft = left < innerWidth / 2;
      panel.style.inset = `${bottom + 4}px ${isLeft ? `auto auto ${left}px` : `${innerWidth - right}px auto auto`}`;
      panel.style.maxHeight = `${innerHeight - bottom - 16}px`;
      fill(
        panel,
        content(() => panel.hidePopover(), open.signal),
      );
    },
  });
  trigger.popoverTargetElement = panel;
  return h("span.has-popover", trigger, panel);
}

export function menuItem(label, onclick, attributes = {}) {
  return h("button.menu-item", { type: "button", onclick, ...attributes }, label);
}
