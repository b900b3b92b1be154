// The URL is the state: #/page?name=value. Controls change the URL, and pages draw what it says.

export class Router extends EventTarget {
  #home;

  /** `home()` names the page for a URL that names none. */
  constructor(home) {
    super();
    this.#home = home;
    addEventListener("hashchange", () => this.dispatchEvent(new Event("change")));
  }

  get page() {
    return location.hash.slice(2).split("?")[0] || this.#home();
  }

  get params() {
    return new URLSearchParams(location.hash.replace(/^[^?]*/, ""));
  }

  /** A value may be a list, and null removes a name. */
  href(page, values = {}, base = "") {
    const params = new URLSearchParams(base);
    for (const [name, value] of Object.entries(values)) {
      params.delete(name);
      for (const item of [value ?? []].flat()) params.append(name, item);
    }
    return `#/${page}${params.size ? "?" : ""}${params.toString().replaceAll("%3A", ":")}`;
  }

  /** Changes some of this page's values. With `replace`, Back does not stop here. */
  set(changes, { replace = false } = {}) {
    const href = this.href(this.page, changes, this.params);
    history[replace || href === location.hash ? "replaceState" : "pushState"](null, "", href);
    this.dispatchEvent(new Event("change"));
  }

  /** Keeps values in the URL that are on show already, so nothing is drawn again. */
  note(changes) {
    history.replaceState(null, "", this.href(this.page, changes, this.params));
  }

  go(page, values) {
    location.hash = this.href(page, values);
  }
}
