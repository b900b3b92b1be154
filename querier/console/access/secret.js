import { h } from "../lib/dom.js";
import { button, codeBlock } from "../ui/controls.js";
import { dialog } from "../ui/overlays.js";

/** The secret is in the page only while this is open. A stray click does not close it. */
export function showSecret(title, secret, use, onDismiss) {
  const content = h(
    "div.form",
    h("p", "Copy it now. The server keeps only its hash, so it cannot be shown again."),
    codeBlock(secret),
    h("p.muted", use),
    button("Done", () => element.close(), { look: "primary" }),
  );
  const element = dialog(title, content, { onDismiss, isSticky: true });
  element.classList.add("has-form");
  content.querySelector("button").focus();
}
