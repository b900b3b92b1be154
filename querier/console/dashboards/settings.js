// The dialogs about a dashboard as a whole.

import { checkbox, field, input, typedList } from "../ui/forms.js";
import { confirmation, formDialog } from "../ui/overlays.js";
import { boardPath } from "./store.js";

function naming({ title = "", tags = [] }) {
  return [
    field("Title", input("title", { value: title, required: true, pattern: ".*\\S.*" })),
    field("Tags", input("tags", { value: tags.join(", ") }), "Optional, with commas between"),
  ];
}

/** An empty one, or a copy of the `original`. */
export function createBoard({ api, router }, original, signal) {
  const create = async ({ title, tags }) => {
    const body = { ...original, title, tags: typedList(tags) };
    const { dashboardId: id } = await api.json("POST", "/dashboards", { body });
    router.go("dashboards", { id });
  };
  const title = original.title && `Copy of ${original.title}`;
  formDialog("New dashboard", naming({ ...original, title }), "Create", create, { signal });
}

/** `shown` is the range and the refresh on show. */
export function editBoard(board, shown, change, signal) {
  const fields = [naming(board), checkbox("keep", "Open it with the present range and refresh")];
  const save = ({ title, tags, keep }) =>
    change((old) => ({ ...old, title, tags: typedList(tags), ...(keep && { opens: shown }) }));
  formDialog("Dashboard settings", fields, "Save", save, { signal });
}

export function deleteBoard({ api, router }, board, signal) {
  const act = async () => {
    await api.send("DELETE", boardPath(board.dashboardId));
    router.go("dashboards");
  };
  const consequence = "It goes for everybody, with its tiles. The logs stay.";
  confirmation(`Delete ${board.title}?`, consequence, "Delete it", act, signal);
}
