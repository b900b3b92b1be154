// Deleting rows, or the stream. Rows can only be deleted by the very request that counted them:
// the same filter and the same fixed times.

import { streamPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { between, formatMoment, parseTime, span } from "../lib/time.js";
import { button, card } from "../ui/controls.js";
import { field, form, input } from "../ui/forms.js";
import { confirmation } from "../ui/overlays.js";

export async function deletion(view) {
  await view.api.get(streamPath(view.stream, "budget"), view.signal); // 404 if there is no stream.
  return h("div.stack.narrow", rowsCard(view), view.stream !== "pmeta" && streamCard(view));
}

function rowsCard(view) {
  const { api, preferences, stream, signal } = view;
  const outcome = h("div", { role: "status" });
  let edits = 0;
  const zone = preferences.zone === "utc" ? "in UTC" : "in local time";
  const time = (name, placeholder) => input(name, { class: "mono", placeholder });
  const filter = input("filter", { class: "mono", required: true, placeholder: "user_id = 4711" });
  const fields = [
    field("Filter", filter, "SQL, as after WHERE. Write true for every row in the range"),
    h(
      "div.row.top-aligned",
      field("From", time("from", "The oldest event"), `Like 2026-03-04 10:00, ${zone}`),
      field("Before", time("to", "Past the newest event")),
    ),
  ];
  const dryRun = async (values) => {
    const asked = ++edits;
    fill(outcome);
    const info = await api.get(streamPath(stream, "info"), signal);
    const range = rangeIn(values, info, preferences.zone);
    const body = { filter: values.filter, ...span(range), dryRun: true };
    const { rows } = await api.json("POST", streamPath(stream, "delete"), { body, signal });
    if (asked === edits) fill(outcome, offer(view, { body, range, rows }, outcome));
  };
  const element = form(fields, "Count the rows", dryRun, null);
  element.addEventListener("input", () => {
    edits++;
    fill(outcome);
  });
  const intro = h("p.muted", "Counting changes nothing. You can delete the rows after that.");
  return card("Delete rows", h("div.stack", intro, element, outcome));
}

function rangeIn({ from, to }, { firstEventAt, latestEventAt }, zone) {
  if (!latestEventAt) throw new Error("This stream has no rows.");
  const edge = (label, text, usual) => {
    const instant = text.trim() ? parseTime(text.trim(), zone) : usual;
    if (Number.isNaN(instant)) throw new Error(`Write ${label} like 2026-03-04 10:00.`);
    return instant;
  };
  // A stream's times can be finer than a millisecond.
  const start = edge("From", from, Math.floor(parseTime(firstEventAt)) - 1);
  const end = edge("Before", to, Math.ceil(parseTime(latestEventAt)) + 1);
  if (start >= end) throw new Error("The stream has no rows between those times.");
  return between(start, end);
}

function offer({ api, router, preferences, stream, signal }, { body, range, rows }, outcome) {
  const [from, to] = [range.from, range.to].map((time) => formatMoment(time, preferences.zone));
  if (!rows) return h("p.note", `No rows match from ${from} to ${to}.`);
  const erase = async () => {
    const options = { body: { ...body, dryRun: false } };
    const done = await api.json("POST", streamPath(stream, "delete"), options);
    fill(outcome, h("p.note.good", `Deleted ${plural(done.rows, "row")}.`));
  };
  const action = `Delete ${plural(rows, "row")}`;
  const consequence = [
    "The rows where ",
    h("code.text", body.filter),
    ` from ${from} to ${to} are deleted for good. Only a backup can bring them back.`,
  ];
  const confirm = () => confirmation(`${action}?`, consequence, "Delete", erase, signal, stream);
  const href = router.href("explore", { stream, where: body.filter, ...range });
  return h(
    "div.note",
    h("span", h("strong", plural(rows, "row")), ` from ${from} to ${to}`),
    h("a.push", { href, target: "_blank" }, "See them"),
    button(action, confirm, { look: "danger" }),
  );
}

function streamCard({ api, router, stream, signal }) {
  const consequence =
    "It goes to the trash, where it can be restored for seven days, unless P_RESTORE_WINDOW says " +
    "otherwise. A sender that is still running will create it again.";
  const act = async () => {
    await api.send("DELETE", streamPath(stream));
    router.go("streams", { tab: "trash" });
  };
  const confirm = () =>
    confirmation(`Delete ${stream}?`, consequence, "Delete", act, signal, stream);
  const action = button("Delete the stream", confirm, { look: "danger" });
  return card("Delete the stream", h("div.row", h("p.muted", consequence), action));
}
