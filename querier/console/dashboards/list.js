import { h } from "../lib/dom.js";
import { badge, button } from "../ui/controls.js";
import { listing, timeColumn } from "../ui/listing.js";
import { empty, Slot } from "../ui/states.js";
import { frame, heading } from "../ui/subpages.js";
import { createBoard } from "./settings.js";

export function boardList(app, signal) {
  const { api, router, preferences } = app;
  const link = ({ title, dashboardId: id }) =>
    h("a.name", { href: router.href("dashboards", { id }) }, title);
  const tags = (board) => board.tags.slice(0, 5).map((tag) => badge(h("span.cut", tag)));
  const columns = [
    { title: "Title", render: link, sortBy: ({ title }) => title },
    { title: "Tags", render: (board) => h("div.row", tags(board)) },
    { title: "Author", render: ({ author }) => author, sortBy: ({ author }) => author },
    timeColumn("Changed", "modified", preferences.zone),
  ];
  const advice =
    "Make one here, or choose Add to dashboard beside a search in Explore or a query in SQL.";
  const create = () => createBoard(app, {}, signal);
  const tools = button("New dashboard", create, { icon: "plus", look: "primary" });
  const textOf = ({ title, tags, author }) => [title, author, ...tags].join(" ");
  const body = new Slot("div.stack", signal);
  body.load(async (loading) => {
    const rows = await api.get("/dashboards", loading);
    const none = !rows.length && empty("No dashboards yet", advice, tools);
    return listing(router, { noun: "dashboard", columns, rows, textOf, tools, none });
  });
  return { element: frame(heading("Dashboards"), body.element) };
}
