// The lines of a role. Every stream has to be asked for with *: an empty box never means that.

import { h } from "../lib/dom.js";
import { button, iconButton, select } from "../ui/controls.js";
import { input, suggestions } from "../ui/forms.js";

const PRIVILEGES = {
  reader: "Reader: searches",
  writer: "Writer: searches, sends, alerts",
  ingestor: "Ingestor: only sends",
  editor: "Editor: manages all streams",
  admin: "Admin: everything",
};
const OF_EVERY_STREAM = ["editor", "admin"];

export function grantsEditor(grants, streams) {
  const line = ({ privilege, resource }) => {
    const stream = input("stream", {
      value: resource?.stream,
      required: true,
      list: "streams",
      placeholder: "A stream, or * for all",
      "aria-label": "Stream",
    });
    const onchange = () => {
      stream.disabled = OF_EVERY_STREAM.includes(level.value);
    };
    const level = select(PRIVILEGES, privilege, { "aria-label": "Privilege", onchange });
    onchange();
    const remove = iconButton("close", "Remove the grant", () => {
      element.remove();
      adder.focus();
    });
    const element = h("div.row.grant", level, stream, remove);
    return element;
  };
  const lines = h("div.grants", grants.map(line));
  const add = () => {
    lines.append(line({ privilege: "reader" }));
    lines.lastChild.firstChild.focus();
  };
  const adder = button("Add a grant", add, { icon: "plus", look: "quiet" });
  const read = () =>
    [...lines.children].map(({ children: [level, stream] }) => ({
      privilege: level.value,
      resource: stream.disabled ? null : { stream: stream.value.trim() },
    }));
  const names = streams.filter(({ isInternal }) => !isInternal).map(({ name }) => name);
  const parts = [
    h("span", "Grants"),
    lines,
    h("div", adder),
    suggestions("streams", ["*", ...names]),
  ];
  return { element: h("div.field", { role: "group", "aria-label": "Grants" }, parts), read };
}
