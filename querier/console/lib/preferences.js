// What belongs to the person, not to the link: theme, time zone, history. It stays in the browser.

export class Preferences {
  #storage;

  constructor(storage) {
    this.#storage = storage;
  }

  get zone() {
    return this.get("zone", "local");
  }

  get(name, usual) {
    return JSON.parse(this.#storage.getItem(`skidway.1.${name}`)) ?? usual;
  }

  set(name, value) {
    this.#storage.setItem(`skidway.1.${name}`, JSON.stringify(value));
  }
}
