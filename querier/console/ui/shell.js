// The bar at the top, and the one page under it.

import { fill, h, shortcuts } from "../lib/dom.js";
import { latest } from "../lib/tasks.js";
import { accountMenu } from "./account.js";
import { button, iconButton } from "./controls.js";
import { showHelp } from "./help.js";
import { logo } from "./icons.js";
import { empty, failure } from "./states.js";

export class Shell {
  #app;
  #pages;
  #signOut;
  #main = h("main");
  #nav = h("nav", { "aria-label": "Pages" });
  #nextLifetime = latest(new AbortController().signal);
  #open = {};
  #lastSeen = new Map(); // Each page's URL, so that its link leads back to where one was.

  constructor(app, pages, signOut) {
    this.#app = app;
    this.#pages = pages;
    this.#signOut = signOut;
  }

  start(body) {
    const help = iconButton("help", "Help", showHelp);
    const account = accountMenu(this.#app, this.#signOut);
    const tools = h("div.row.push", this.#zoneSwitch(), this.#themeSwitch(), help, account);
    const bar = h(
      "header.top",
      h("a.brand", { href: "#/" }, logo(20), "Skidway"),
      this.#nav,
      tools,
    );
    fill(body, bar, this.#app.banner.element, this.#main);
    shortcuts({ "?": showHelp });
    this.#app.router.addEventListener("change", () => this.#follow());
    this.#app.session.addEventListener("change", () => {
      if (this.#allowed() !== this.#open.allowed) this.#reopen();
    });
    this.#follow();
  }

  #follow() {
    const { router } = this.#app;
    this.#lastSeen.set(router.page, router.href(router.page, {}, router.params));
    if (router.page === this.#open.name) this.#open.page?.update(router.params);
    else this.#reopen();
  }

  async #reopen() {
    const { router, banner, session } = this.#app;
    const signal = this.#nextLifetime();
    const wanted = this.#pages.find(({ name }) => name === router.page);
    this.#open = { name: router.page, allowed: this.#allowed() };
    this.#drawLinks();
    banner.clear();
    document.title = `${wanted?.title ?? "Not found"} · Skidway`;
    if (!this.#open.allowed) {
      const advice = `You are signed in as ${session.name}. Ask an administrator for a role.`;
      return fill(this.#main, empty("You have no access yet", advice));
    }
    if (!wanted) return fill(this.#main, empty("There is no such page", "Choose one above."));
    if (!this.#isAllowed(wanted)) {
      const why = `${session.name} lacks the permission ${wanted.requires}. An administrator can give it.`;
      return fill(this.#main, empty(`You may not use ${wanted.title}`, why));
    }
    try {
      const module = await wanted.load();
      if (signal.aborted) return;
      const page = module.open(this.#app, signal);
      this.#open.page = page;
      fill(this.#main, page.element);
      page.update(router.params);
    } catch (error) {
      if (signal.aborted) return;
      fill(
        this.#main,
        failure(error, () => location.reload()),
      );
    }
  }

  #isAllowed = ({ requires }) => this.#app.session.may(requires);

  /** The names of the pages that this person may use, as text to compare. */
  #allowed() {
    return this.#pages
      .filter(this.#isAllowed)
      .map(({ name }) => name)
      .join();
  }

  #drawLinks() {
    const link = ({ name, title }) => {
      const isOpen = name === this.#open.name;
      const href = (!isOpen && this.#lastSeen.get(name)) || `#/${name}`;
      return h("a", { href, "aria-current": isOpen ? "page" : null }, title);
    };
    fill(this.#nav, this.#pages.filter(this.#isAllowed).map(link));
  }

  #zoneSwitch() {
    const { preferences } = this.#app;
    const label = () => (preferences.zone === "utc" ? "UTC" : "Local time");
    const toggle = () => {
      preferences.set("zone", preferences.zone === "utc" ? "local" : "utc");
      fill(element, label());
      this.#reopen();
    };
    const title = `Switch between UTC and ${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
    const element = button(label(), toggle, { look: "quiet", title });
    return element;
  }

  #themeSwitch() {
    const { preferences } = this.#app;
    const { dataset } = document.documentElement;
    const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    return iconButton("theme", "Switch between light and dark", () => {
      const other = (dataset.theme || system()) === "dark" ? "light" : "dark";
      dataset.theme = other === system() ? "" : other;
      preferences.set("theme", dataset.theme);
    });
  }
}
