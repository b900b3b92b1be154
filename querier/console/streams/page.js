// The list of streams and the trash or, if the URL names one, a stream.

import { isInternal } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sections } from "../ui/sections.js";
import { heading, subpages } from "../ui/subpages.js";
import { deletion } from "./deletion.js";
import { list } from "./list.js";
import { overview } from "./overview.js";
import { refused } from "./refused.js";
import { schema } from "./schema.js";
import { trash } from "./trash.js";

export function open(app, lifetime) {
  const choose = (params, signal) => {
    const stream = params.get("stream");
    return stream ? one({ ...app, stream }, signal) : all(app, signal);
  };
  return subpages(["stream"], choose, lifetime);
}

function all(app, signal) {
  const tabs = { streams: ["Streams", list] };
  if (app.session.may("delete_stream")) tabs.trash = ["Trash", trash];
  return sections(app, heading("Streams"), tabs, signal);
}

function one(app, signal) {
  const { router, session, stream } = app;
  const tabs = { overview: ["Overview", overview], schema: ["Schema", schema] };
  if (!isInternal(stream)) tabs.refused = ["Refused records", refused];
  if (session.may("delete_rows", stream)) tabs.delete = ["Delete", deletion];
  const header = [
    heading(stream, "Streams", "#/streams"),
    h("a.button.push", { href: router.href("explore", { stream }) }, "Open in Explore"),
  ];
  return sections(app, header, tabs, signal, { stream });
}
