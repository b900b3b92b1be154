// Every request that the console makes. It asks for partial answers, and reports each one.

import { span } from "./time.js";
import { parseJson } from "./values.js";

export class ApiError extends Error {
  /** The status is 0 if there was no reply, or if it broke off. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The path of one thing of a kind, or of one of its routes. */
export function itemPath(kind, name, route) {
  return `/${kind}/${encodeURIComponent(name)}${route ? `/${route}` : ""}`;
}

export function streamPath(stream, route) {
  return itemPath("logstream", stream, route);
}

export function isInternal(stream) {
  return stream === "pmeta" || stream === "prejected";
}

export class Api {
  #onIncomplete;
  #onSignedOut;

  /** A request that gets 401 waits for `onSignedOut()`, and is then sent again. */
  constructor(root, { onIncomplete, onSignedOut } = {}) {
    this.root = root.replace(/\/$/, "");
    this.#onIncomplete = onIncomplete;
    this.#onSignedOut = onSignedOut;
  }

  /** Paths are under /api/v1, unless they begin with /api. Any failure is an ApiError. */
  async send(method, path, options = {}) {
    const { body, query, signal, onIncomplete = this.#onIncomplete } = options;
    const url = new URL(this.root + (path.startsWith("/api/") ? path : `/api/v1${path}`));
    url.search = new URLSearchParams(query);
    const headers = new Headers(options.headers);
    if (body !== undefined) headers.set("Content-Type", "application/json");
    const sent = fetch(url, { method, headers, signal, body: JSON.stringify(body) });
    const response = await received(sent, signal);
    if (response.status === 401 && this.#onSignedOut) {
      await this.#onSignedOut();
      return this.send(method, path, options);
    }
    if (!response.ok) {
      const message = (await received(response.text(), signal)).trim();
      throw new ApiError(response.status, message || `the server answered ${response.status}`);
    }
    const silent = response.headers.get("X-P-Incomplete");
    if (silent) onIncomplete(silent.split(/, */));
    return response;
  }

  async json(method, path, options = {}) {
    const response = await this.send(method, path, options);
    return parseJson(await received(response.text(), options.signal));
  }

  get(path, signal) {
    return this.json("GET", path, { signal });
  }

  /** One of the routes that read a stream: search, rows, context, counts, values, patterns. */
  read(stream, route, body, signal) {
    const query = { partial: true };
    return this.json("POST", streamPath(stream, route), { body, signal, query });
  }

  /** The response to some SQL. `options` go in the URL, like { format: "csv" }. */
  query(sql, range, options, signal) {
    const body = { query: sql, ...span(range) };
    return this.send("POST", "/query", { body, signal, query: { partial: true, ...options } });
  }

  async rows(sql, range, signal) {
    const response = await this.query(sql, range, {}, signal);
    return parseJson(await received(response.text(), signal));
  }

  async file(sql, range, format, signal) {
    return received((await this.query(sql, range, { format }, signal)).blob(), signal);
  }

  async streams(signal) {
    const { datasets } = await this.get("/api/prism/v1/home", signal);
    return datasets.map(({ title, datasetType, ingestion }) => ({
      name: title,
      kind: datasetType,
      hasEvents: ingestion,
      isInternal: isInternal(title),
    }));
  }

  /**
   * Each column's name, its type (text, number, boolean, time or list), its type as it is stored,
   * and whose sibling it is.
   */
  async columns(stream, signal) {
    const { fields } = await this.get(streamPath(stream, "schema"), signal);
    return fields.map(({ name, data_type: type, metadata }) => ({
      name,
      type: type.List ? "list" : (TYPES[type] ?? "time"),
      stored: storedAs(type),
      siblingOf: metadata.sibling_of,
    }));
  }
}

const TYPES = { Utf8: "text", Int64: "number", Float64: "number", Boolean: "boolean" };

function storedAs(type) {
  if (type.List) return `List of ${storedAs(type.List.data_type)}`;
  return type.Timestamp ? "Timestamp" : type;
}

/** The lines of a response, as they arrive. Leaving the loop closes the connection. */
export async function* lines(response, signal) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let begun = ""; ; ) {
      const { done, value } = await received(reader.read(), signal);
      if (done) return;
      const pieces = value.split("\n");
      pieces[0] = begun + pieces[0];
      begun = pieces.pop();
      yield* pieces.filter(Boolean);
    }
  } finally {
    reader.cancel().catch(() => {}); // It fails if the connection is gone already.
  }
}

async function received(promise, signal) {
  try {
    const value = await promise;
    signal?.throwIfAborted();
    return value;
  } catch {
    signal?.throwIfAborted();
    throw new ApiError(0, "the server cannot be reached, or its answer broke off");
  }
}
