import assert from "node:assert/strict";
import { volume } from "./views.js";

/** Users' files in memory, as the API and the program see them. Their values are among the machine's `files`. */
export class FaultyFiles {
  /** By path: the shape and the stamp of what is there now. */
  readonly #entries = new Map();
  #count = 0;

  constructor(
    private readonly machine,
    private readonly random,
  ) {}

  // The program's side.

  pathOf(file) {
    return `/file${file}`;
  }

  write(file, shape, values) {
    this.#put(this.pathOf(file), shape, values.slice());
  }

  read(file) {
    return this.machine.files.get(this.pathOf(file));
  }

  // The API's side.

  open(path) {
    return { ...this.#entries.get(path), path, type: "u32", rawOffset: this.random.pick([0, undefined]) };
  }

  identityOf(path) {
    return path;
  }

  stampOf(path) {
    return this.#entries.get(path)?.stamp;
  }

  draft(path, _type, shape) {
    const { machine } = this;
    const store = { kind: "file", path: `draft${this.#count++}`, offset: 0 };
    machine.files.set(store.path, new Uint32Array(volume(shape)));
    return {
      store,
      publish: async () => {
        if (machine.strikes("disk", "IO_FAILED")) return { cause: new Error("injected"), keptAs: undefined };
        assert(!machine.touched().includes(path), "a file was saved over while it was being read");
        return void this.#put(path, shape, machine.files.get(store.path));
      },
      remove: () => void machine.files.delete(store.path),
    };
  }

  #put(path, shape, values) {
    this.machine.files.set(path, values);
    this.#entries.set(path, { shape, stamp: { ino: this.#count++, size: 0, mtimeMs: 0, ctimeMs: 0 } });
  }
}
