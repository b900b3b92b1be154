// Who is signed in, and what they may do. This only decides what is shown: the server checks again.

/** It fires `change` when the grants may have changed. */
export class Session extends EventTarget {
  #grants;

  /** From the reply of /session. */
  constructor(reply) {
    super();
    this.update(reply);
  }

  update({ id, name, method, email, grants }) {
    Object.assign(this, { id, name, method, email });
    this.#grants = new Map(Object.entries(grants).map(([action, on]) => [action, new Set(on)]));
    this.dispatchEvent(new Event("change"));
  }

  /** On that stream or, given none, on some stream. Actions are as in docs/access.md. */
  may(action, stream) {
    const streams = this.#grants.get(action);
    return streams !== undefined && (!stream || streams.has(stream) || streams.has("*"));
  }

  /** A dashboard, a saved query or a view. */
  mayChange({ author }) {
    return author === this.name || this.may("manage_queries");
  }

  /** The names on which an action is granted, where * is every stream. They need not exist. */
  streams(action) {
    return [...(this.#grants.get(action) ?? [])];
  }
}
