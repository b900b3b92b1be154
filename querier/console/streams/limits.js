// A stream's retention and its budget: how they read, and the forms that set them.

import { streamPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, exactBytes, parseBytes, plural } from "../lib/format.js";
import { field, input } from "../ui/forms.js";
import { formDialog } from "../ui/overlays.js";

const NO_LIMIT = "No limit";

export function describeRetention([task]) {
  if (!task) return "For ever";
  const parts = [
    task.duration && plural(daysOf(task), "day"),
    task.maxSize && exactBytes(task.maxSize),
  ];
  return parts.filter(Boolean).join(" or ");
}

export function retentionFacts([task = {}]) {
  return [
    ["Age", task.duration ? plural(daysOf(task), "day") : NO_LIMIT],
    ["Stored size", task.maxSize ? exactBytes(task.maxSize) : NO_LIMIT],
    task.description && ["Note", task.description],
  ];
}

export function editRetention({ api, stream, reload, signal }, [task = {}]) {
  const days = { type: "number", min: 1, max: 36_500, placeholder: "For ever" };
  const fields = [
    h(
      "div.row.top-aligned",
      field("Days", input("days", { ...days, value: task.duration && daysOf(task) })),
      sizeField("Stored size", "size", task.maxSize, "Such as 500 GB. The oldest files go first"),
    ),
    field("Note", input("note", { value: task.description, maxlength: 1000 })),
    h("p.note", "Rows past either limit are deleted within minutes. They do not go to the trash."),
  ];
  const save = async ({ days, size, note }) => {
    const duration = days ? `${Number(days)}d` : null;
    const maxSize = sizeIn(size, "Stored size");
    const tasks = [{ description: note, action: "delete", duration, maxSize }];
    const body = duration || maxSize ? tasks : [];
    await api.send("PUT", streamPath(stream, "retention"), { body });
    reload();
  };
  formDialog(`Retention of ${stream}`, fields, "Save", save, { signal });
}

export function budgetFacts({ bytesPerSecond, eventsPerSecond, stagingBytes }) {
  return [
    ["Bytes a second", bytesPerSecond ? exactBytes(bytesPerSecond) : NO_LIMIT],
    ["Events a second", eventsPerSecond ? count(eventsPerSecond) : NO_LIMIT],
    ["Staging", stagingBytes ? exactBytes(stagingBytes) : "A share of what is free"],
  ];
}

export function editBudget({ api, stream, reload, signal }, budget) {
  const events = { type: "number", min: 1, value: budget.eventsPerSecond, placeholder: NO_LIMIT };
  const fields = [
    sizeField("Bytes a second", "bytes", budget.bytesPerSecond, "Such as 5 MB, uncompressed"),
    field("Events a second", input("events", events)),
    sizeField("Staging", "staging", budget.stagingBytes, "Log that has not reached the bucket"),
    h("p.muted", "Each ingestor has this much. Past it, senders get 503 and have to retry."),
  ];
  const save = async (values) => {
    const body = {
      bytesPerSecond: sizeIn(values.bytes, "Bytes a second"),
      eventsPerSecond: Number(values.events) || null,
      stagingBytes: sizeIn(values.staging, "Staging"),
    };
    await api.send("PUT", streamPath(stream, "budget"), { body });
    reload();
  };
  formDialog(`Budget of ${stream}`, fields, "Save", save, { signal });
}

function daysOf({ duration }) {
  return Number.parseInt(duration, 10);
}

function sizeField(label, name, size, hint) {
  return field(
    label,
    input(name, { value: size && exactBytes(size), placeholder: NO_LIMIT }),
    hint,
  );
}

function sizeIn(text, label) {
  if (!text.trim()) return null;
  const size = parseBytes(text);
  if (!(size >= 1)) throw new Error(`Write ${label} with its unit, like 500 MB or 2 GiB.`);
  return size;
}
