// Live tail. It is opened before the first page of rows is read, so no row falls between the two,
// and a row that is in both is shown once.

import { ApiError, lines, streamPath } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { parseJson } from "../lib/values.js";

const OVERLAP_MS = 10_000;

export async function openTail(api, search) {
  await search.described;
  const { name, filter, signal } = search;
  return api.send("POST", streamPath(name, "tail"), { body: { filter }, signal });
}

/** Runs until the search ends, and throws if the tail does. */
export async function follow(response, shown, signal, { onRecords, onNotice }) {
  const known = new Set(shown.map(({ record }) => identity(record)));
  setTimeout(() => known.clear(), OVERLAP_MS);
  let missed = 0;
  for await (const line of lines(response, signal)) {
    const event = parseJson(line);
    if (event.error) throw new ApiError(0, event.error);
    if (event.silent) onNotice(`Rows may be missing: ${event.silent}`);
    if (event.missed) {
      missed += event.missed;
      onNotice(`${plural(missed, "row")} went by too fast to follow. A search finds them.`);
    }
    const records = (event.records ?? []).filter((one) => !known.size || !known.has(identity(one)));
    if (records.length) onRecords(records);
  }
  throw new ApiError(0, "the server closed the connection");
}

function identity(record) {
  return JSON.stringify(Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1)));
}
