// What belongs to the person, not to the link: theme, time zone, history. It stays in the browser.

const OF_THE_BROWSER = ["theme", "zone"];

export class Preferences {
  #storage;
  #owner;

  constructor(storage, owner = "") {
    this.#storage = storage;
    this.#owner = owner;
  }

  /** One user's, so that the next to sign in here is not shown their history. */
  of(owner) {
    return new Preferences(this.#storage, owner);
  }

  get zone() {
    return this.get("zone", "local");
  }

  get(name, usual) {
    return JSON.parse(this.#storage.getItem(this.#key(name))) ?? usual;
  }

  set(name, value) {
    this.#storage.setItem(this.#key(name), JSON.stringify(value));
  }

  #key(name) {
    return `skidway.1.${OF_THE_BROWSER.includes(name) ? "" : `${this.#owner}.`}${name}`;
  }
}
