import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { form } from "./forms.js";
import { popover } from "./overlays.js";

/** Who is signed in, and the way out. */
export function accountMenu({ session }, signOut) {
  // A provider's name for a user is often an id.
  const label = (session.method === "oauth" && session.email) || session.name;
  const trigger = button(h("span.account", label), null, { icon: "user", look: "quiet" });
  return popover(trigger, () => {
    const who = h("p.text", "Signed in as ", h("strong", session.name));
    return form([who, session.email && h("small.text", session.email)], "Sign out", signOut, null);
  });
}
