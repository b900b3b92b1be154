// Signing in. The form covers the page and leaves it as it is, so after a session has ended the
// same person carries on where they were. Anybody else gets a console that is loaded afresh.

import { Api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Session } from "../lib/session.js";
import { button } from "../ui/controls.js";
import { field, form, input } from "../ui/forms.js";

// Where to return from the provider. A link with SQL in it is too long for the server to carry.
const BACK = "skidway.1.back";

export class Gate {
  #api;
  #storage;
  #session;
  #renewal;

  /** `storage` is the tab's own. */
  constructor(root, storage) {
    this.#api = new Api(root);
    this.#storage = storage;
  }

  /** The session, once there is one. */
  async enter() {
    const back = this.#storage.getItem(BACK);
    this.#storage.removeItem(BACK);
    if (back && !location.hash) history.replaceState(null, "", back);
    this.#session = (await this.#current()) ?? (await this.#ask());
    return this.#session;
  }

  /** For a request that got 401. It resolves when that can be sent again. */
  renew() {
    this.#renewal ??= this.#ask().then((session) => {
      if (session.id !== this.#session.id) return new Promise(() => location.reload());
      this.#renewal = null;
    });
    return this.#renewal;
  }

  async leave() {
    if (this.#session.method === "oauth") return this.#visit("logout");
    await this.#api.send("DELETE", "/session");
    location.replace(location.pathname);
  }

  async #current() {
    try {
      return new Session(await this.#api.get("/session"));
    } catch (error) {
      if (error.status !== 401) throw error;
    }
  }

  #visit(route) {
    const query = new URLSearchParams({ redirect: location.pathname });
    location.assign(`${this.#api.root}/api/v1/o/${route}?${query}`);
  }

  async #ask() {
    const { promise, resolve } = Promise.withResolvers();
    const byPassword = async (body) =>
      resolve(new Session(await this.#api.json("POST", "/session", { body })));
    const byProvider = () => {
      this.#storage.setItem(BACK, location.hash);
      this.#visit("login");
    };
    const provider = h(
      "div.stack",
      { hidden: true },
      h("p.or", "or"),
      button("Sign in with single sign-on", byProvider),
    );
    this.#api.get("/o/providers").then(
      ({ oidc }) => Object.assign(provider, { hidden: !oidc }),
      () => {}, // The form will say that the server is away.
    );
    const element = cover(this.#session, byPassword, provider);
    // They may have signed in from another tab.
    const look = async () => {
      const session = await this.#current().catch(() => {});
      if (session) resolve(session);
    };
    addEventListener("focus", look);
    const session = await promise;
    removeEventListener("focus", look);
    element.dismiss();
    return session;
  }
}

function cover(ended, onSubmit, provider) {
  const value = ended?.method === "native" ? ended.name : "";
  const name = { value, autocomplete: "username", autocapitalize: "none" };
  const secret = { type: "password", autocomplete: "current-password" };
  const fields = [
    field("User name", input("username", { ...name, required: true, autofocus: !value })),
    field("Password", input("password", { ...secret, required: true, autofocus: value !== "" })),
  ];
  const logo = h("img", { src: "console/logo.svg", alt: "", width: 32, height: 32 });
  const why = ended && "Your session has ended. Sign in to carry on where you were.";
  const element = h(
    "dialog.login",
    { "aria-label": "Sign in", onclose: () => element.isConnected && element.showModal() },
    h(
      "section.card.stack",
      h("div.row", logo, h("h1", "Sign in to Skidway")),
      why && h("p.note", why),
      form(fields, "Sign in", onSubmit),
      provider,
    ),
  );
  document.body.append(element);
  element.showModal();
  const dismiss = () => {
    element.close();
    element.remove();
  };
  return { dismiss };
}
