// Puts a tile on a dashboard, or on a new one, and goes there.

import { fill, h } from "../lib/dom.js";
import { field, input } from "../ui/forms.js";
import { formDialog } from "../ui/overlays.js";
import { boardPath, newTile } from "./store.js";

/**
 * `describe(values)` gives the tile's `sql` and `display`. `fields` are for those values, and
 * `titleOf(values)` proposes a title until one is typed.
 */
export function addToDashboard(app, { range, fields, describe, titleOf = () => "" }, signal) {
  const { api, router, preferences, session } = app;
  const name = input("name", { required: true, pattern: ".*\\S.*" });
  const naming = field("Its title", name);
  const follow = () => {
    naming.hidden = name.disabled = boards.value !== "";
  };
  const option = ({ dashboardId: value, title }) => h("option", { value }, title);
  const fresh = option({ dashboardId: "", title: "A new dashboard" });
  const boards = h("select", { name: "board", onchange: follow }, fresh);
  const problem = h("p.problem");
  api.get("/dashboards", signal).then(
    (all) => {
      const own = all.filter((board) => session.mayChange(board));
      const last = own.find(({ dashboardId }) => dashboardId === preferences.get("dashboard"));
      fill(boards, fresh, own.map(option)).value = (!name.value && last?.dashboardId) || "";
      follow();
    },
    (error) => fill(problem, `The dashboards cannot be listed: ${error.message}`),
  );

  const add = async (values) => {
    const body = newTile({ title: values.title, ...describe(values) });
    const opens = range.to === "now" ? range : undefined;
    const { dashboardId: id } = await (values.board
      ? api.json("PUT", `${boardPath(values.board)}/add_tile`, { body })
      : api.json("POST", "/dashboards", { body: { title: values.name, tiles: [body], opens } }));
    preferences.set("dashboard", id);
    router.go("dashboards", { id, ...range });
  };
  const title = input("title", { required: true });
  const all = [
    field("Title of the tile", title),
    fields,
    field("Dashboard", boards),
    problem,
    naming,
  ];
  const form = formDialog("Add to dashboard", all, "Add", add, { signal }).querySelector("form");
  // A default value shows only until something is typed.
  form.onchange = () => {
    title.defaultValue = titleOf(Object.fromEntries(new FormData(form)));
  };
  form.onchange();
  title.select();
}
