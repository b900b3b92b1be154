// Signing in. The form covers the page and leaves it as it is, so after a session has ended the
// same person carries on where they were. Anybody else gets a console that is loaded afresh.

import { Api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Session } from "../lib/session.js";
import { button } from "../ui/controls.js";
import { field, form, input } from "../ui/forms.js";
import { logo } from "../ui/icons.js";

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
    this.#session = new Session((await this.#current()) ?? (await this.#ask()));
    for (const event of ["focus", "pageshow", "hashchange"]) {
      addEventListener(event, () => this.#recheck());
    }
    return this.#session;
  }

  /** For a request that got 401. It resolves when that can be sent again. */
  renew() {
    this.#renewal ??= this.#ask().then(() => {
      this.#renewal = null;
    });
    return this.#renewal;
  }

  async leave() {
    if (this.#session.method === "oauth") return this.#visit("logout");
    await this.#api.send("DELETE", "/session");
    location.replace(location.pathname);
  }

  /** Roles change, and another tab may have signed out, or in as somebody else. */
  async #recheck() {
    if (this.#renewal) return;
    const reply = await this.#current().catch(() => false); // The page reports an outage.
    if (reply) await this.#adopt(reply);
    else if (reply === undefined) await this.renew();
  }

  async #adopt(reply) {
    if (this.#session && reply.id !== this.#session.id) await new Promise(() => location.reload());
    this.#session?.update(reply);
  }

  async #current() {
    try {
      return await this.#api.get("/session");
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
    const byPassword = async (body) => resolve(await this.#api.json("POST", "/session", { body }));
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
    const dismiss = cover(this.#session, byPassword, provider);
    // They may have signed in from another tab.
    const look = async () => {
      const reply = await this.#current().catch(() => false);
      if (reply) resolve(reply);
    };
    addEventListener("focus", look);
    const reply = await promise;
    removeEventListener("focus", look);
    await this.#adopt(reply);
    dismiss();
    return reply;
  }
}

/** The result takes it away. */
function cover(ended, onSubmit, provider) {
  const value = ended?.method === "native" ? ended.name : "";
  const name = { value, autocomplete: "username", autocapitalize: "none" };
  const secret = { type: "password", autocomplete: "current-password" };
  const fields = [
    field("User name", input("username", { ...name, required: true, autofocus: !value })),
    field("Password", input("password", { ...secret, required: true, autofocus: value !== "" })),
  ];
  const why = ended && "Your session has ended. Sign in to carry on where you were.";
  const element = h(
    "dialog.login",
    { "aria-label": "Sign in", onclose: () => element.isConnected && element.showModal() },
    h(
      "section.card.stack",
      h("div.row", logo(32), h("h1", "Sign in to Skidway")),
      why && h("p.note", why),
      form(fields, "Sign in", onSubmit),
      provider,
    ),
  );
  document.body.append(element);
  element.showModal();
  return () => {
    element.close();
    element.remove();
  };
}
