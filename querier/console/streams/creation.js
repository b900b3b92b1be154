// Creating a stream, and changing how it is partitioned. The API takes both as headers.

import { streamPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { select } from "../ui/controls.js";
import { field, input, textLines } from "../ui/forms.js";
import { formDialog } from "../ui/overlays.js";

const KINDS = { logs: "Logs", traces: "Traces", metrics: "Metrics", events: "Events" };
const TYPES = "string, int, double, boolean, datetime, date, or a list such as string_list";

export function createStream({ api, router, signal }) {
  const name = input("name", { required: true, maxlength: 200 });
  const fixed = textLines("fixed", { placeholder: "status int" });
  const fields = [
    h(
      "div.row.top-aligned",
      field("Name", name, "Letters, digits, - and _"),
      field("Kind", select(KINDS, "logs", { name: "kind" })),
    ),
    field(
      "Time column",
      input("time", { placeholder: "The time of arrival" }),
      "It places each row, and cannot change later. An event without it is refused.",
    ),
    partitionFields({}, true),
    h(
      "details",
      h("summary", "Fix the columns"),
      field("Columns", fixed, `A name and a type on each line: ${TYPES}. Others are refused.`),
    ),
  ];
  const create = async (values) => {
    const [stream, declared] = [values.name.trim(), declaredIn(values.fixed)];
    if (values.limit && !values.time.trim()) throw new Error("An age limit needs a time column.");
    const headers = {
      ...partitionHeaders(values),
      "X-P-Telemetry-Type": values.kind,
      "X-P-Time-Partition": asHeader(values.time),
      "X-P-Static-Schema-Flag": declared.length > 0,
    };
    const body = declared.length ? { fields: declared } : undefined;
    await api.send("PUT", streamPath(stream), { headers, body });
    router.go("streams", { stream });
  };
  formDialog("New stream", fields, "Create", create, { signal });
}

export function editPartitions({ api, stream, reload, signal }, info) {
  const save = async (values) => {
    const headers = { ...partitionHeaders(values), "X-P-Update-Stream": true };
    await api.send("PUT", streamPath(stream), { headers });
    reload();
  };
  const fields = [
    partitionFields(info, Boolean(info.timePartition)),
    h("p.muted", "This applies to events that arrive from now on."),
  ];
  formDialog(`Partitions of ${stream}`, fields, "Save", save, { signal });
}

function partitionFields({ customPartition, timePartitionLimit: value }, hasLimit) {
  const limit = { type: "number", min: 1, max: 99_999, value, required: Boolean(value) };
  return [
    hasLimit &&
      field(
        "Age limit, in days",
        input("limit", { ...limit, placeholder: "No limit" }),
        "Older events are refused. Once set, it can be changed but not lifted.",
      ),
    field(
      "Partition columns",
      input("partitions", { value: customPartition, placeholder: "None" }),
      "Up to three, with commas between. Each value gets its own files, so choose columns with few.",
    ),
  ];
}

function partitionHeaders({ limit, partitions }) {
  return {
    "X-P-Time-Partition-Limit": limit ? `${Number(limit)}d` : "",
    "X-P-Custom-Partition": asHeader(partitions),
  };
}

/** A header is bytes, which the server reads as UTF-8. */
function asHeader(text) {
  return Array.from(new TextEncoder().encode(text.trim()), (b) => String.fromCharCode(b)).join("");
}

function declaredIn(text) {
  return text.split("\n").flatMap((line, place) => {
    if (!line.trim()) return [];
    const found = /^(.*\S)\s+(\S+)$/.exec(line.trim());
    if (!found) throw new Error(`Line ${place + 1} of the columns needs a name and a type.`);
    return { name: found[1], data_type: found[2] };
  });
}
