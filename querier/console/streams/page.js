// The list of streams and the trash or, if the URL names one, a stream.

import { isInternal } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { latest } from "../lib/tasks.js";
import { sections } from "../ui/sections.js";
import { deletion } from "./deletion.js";
import { list } from "./list.js";
import { overview } from "./overview.js";
import { refused } from "./refused.js";
import { schema } from "./schema.js";
import { trash } from "./trash.js";

export function open(app, signal) {
  const element = h("div.scroll.page");
  const nextLifetime = latest(signal);
  let shown;
  const update = (params) => {
    const stream = params.get("stream") || null;
    if (stream !== shown?.stream) {
      const [header, body] = (stream ? one : all)({ ...app, stream }, nextLifetime());
      shown = { stream, body };
      document.title = `${stream ? `${stream} · ` : ""}Streams · Skidway`;
      fill(element, h("div.row", header), body.element);
    }
    shown.body.reload();
  };
  return { element, update };
}

function all(app, signal) {
  const tabs = { streams: ["Streams", list] };
  if (app.session.may("delete_stream")) tabs.trash = ["Trash", trash];
  return [h("h1", "Streams"), sections(app, tabs, signal)];
}

function one(app, signal) {
  const { router, session, stream } = app;
  const tabs = { overview: ["Overview", overview], schema: ["Schema", schema] };
  if (!isInternal(stream)) tabs.refused = ["Refused records", refused];
  if (session.may("delete_rows", stream)) tabs.delete = ["Delete", deletion];
  const header = [
    h("h1.text", h("a", { href: "#/streams" }, "Streams"), h("span.muted", " / "), stream),
    h("a.button.push", { href: router.href("explore", { stream }) }, "Open in Explore"),
  ];
  return [header, sections(app, tabs, signal, { stream })];
}
