// Content that keeps up with the server. If that cannot be reached it gives way to the error, since
// a state that is stale would pass for calm.

import { every } from "../lib/tasks.js";
import { Slot } from "../ui/states.js";

/** `draw(await read(signal))` is called whenever what is read has changed. */
export function watching(ms, read, draw, signal) {
  const slot = new Slot("div.stack", signal);
  let [known, content, typedIn] = [];
  const isInMenu = () => slot.element.querySelector(":popover-open");
  const work = async (loading) => {
    const found = await read(loading);
    const now = JSON.stringify(found);
    if (now !== known && !isInMenu()) [known, content] = [now, draw(found)];
    typedIn = slot.element.querySelector("input:focus");
    return content;
  };
  const reload = async () => {
    await slot.load(work, { isQuiet: true });
    const heir = typedIn && slot.element.querySelector("input:focus");
    if (heir && heir !== typedIn)
      heir.setSelectionRange(typedIn.selectionStart, typedIn.selectionEnd);
  };
  reload().then(() => every(ms, signal, reload));
  return { element: slot.element, reload };
}
