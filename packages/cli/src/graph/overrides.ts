import { InputError } from "../input-error.js";
import type { GraphEntry } from "./schema.js";
import { quote, unknownName } from "./wording.js";

/** What the command line changes in a graph, by the name of a setting or a buffer. */
export interface Overrides {
  readonly set?: ReadonlyMap<string, number>;
  /** Paths, relative to the current folder. */
  readonly input?: ReadonlyMap<string, string>;
  /** Empty text stands for no key. */
  readonly key?: ReadonlyMap<string, string>;
}

/** Throws unless the graph has every name that is overridden. */
export function checkOverrides({ set, input, key }: Overrides, { settings, buffers }: GraphEntry, file: string): void {
  for (const [flag, given, what, declared = {}] of [
    ["--set", set, "setting", settings],
    ["--input", input, "buffer", buffers],
    ["--key", key, "buffer", buffers],
  ] as const) {
    const unknown = [...(given?.keys() ?? [])].find((name) => !Object.hasOwn(declared, name));
    if (unknown === undefined) continue;
    const problem =
      what === "buffer" && unknown.includes("[")
        ? `it takes a whole family, not the member ${quote(unknown)}; write {i} in the value for a member's index`
        : unknownName(what, unknown, Object.keys(declared));
    throw new InputError(`${flag} for ${file}: ${problem}`);
  }
}
