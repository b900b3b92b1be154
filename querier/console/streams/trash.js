import { itemPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, plural } from "../lib/format.js";
import { rowAction } from "../ui/controls.js";
import { checkbox } from "../ui/forms.js";
import { listing, timeColumn } from "../ui/listing.js";
import { confirmation, formDialog } from "../ui/overlays.js";
import { empty } from "../ui/states.js";

export async function trash(view) {
  const { api, router, preferences, signal } = view;
  const [deleted, present] = await Promise.all([api.get("/trash", signal), api.streams(signal)]);
  const taken = new Set(present.map(({ name }) => name));
  const rows = deleted.map((row) => ({ ...row, isTaken: taken.has(row.name) }));
  const figure = (title, key, format) => ({
    title,
    isNumber: true,
    render: (row) => format(row[key]),
    sortBy: (row) => row[key],
  });
  const action = (label, act, row) => rowAction(label, row.name, () => act(view, row));
  const columns = [
    { title: "Name", render: ({ name }) => h("span.name", name), sortBy: ({ name }) => name },
    figure("Events", "events", count),
    figure("Stored", "storedBytes", bytes),
    timeColumn("Deleted", "deletedAt", preferences.zone),
    timeColumn("Kept until", "expiresAt", preferences.zone),
    {
      title: "",
      render: (row) =>
        h("div.row.actions", action("Restore", restore, row), action("Purge", purge, row)),
    },
  ];
  const none = empty("The trash is empty", "A deleted stream waits here, and can be restored.");
  return listing(router, { noun: "stream", columns, rows, textOf: ({ name }) => name, none });
}

function restore({ api, router, signal }, { name, id, events, isTaken }) {
  const choice = (value, label) =>
    checkbox("how", label, { type: "radio", value, checked: !value });
  const fields = [
    h("p", `It comes back with its ${plural(events, "event")}.`),
    isTaken && [
      h("p", "Another stream has its name now."),
      choice("", "Join the two, and keep the rows of both"),
      choice("replace", "Move the present stream to the trash"),
    ],
  ];
  const act = async ({ how }) => {
    await api.send("POST", itemPath("trash", name, "restore"), {
      body: { id, replace: how === "replace" },
    });
    router.go("streams", { stream: name });
  };
  formDialog(`Restore ${name}?`, fields, "Restore", act, { signal });
}

function purge({ api, reload, signal }, { name, id, events }) {
  const act = () => api.send("DELETE", itemPath("trash", name), { query: { id } }).then(reload);
  const consequence = `It is deleted for good, with its ${plural(events, "event")}.`;
  confirmation(`Purge ${name}?`, consequence, "Purge", act, signal, name);
}
