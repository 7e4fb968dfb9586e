import type { JsonLocation } from "./json-location.js";
import { LIMITS } from "./limits.js";
import { quote } from "./wording.js";

/**
 * A graph's settings, or its buffers. They may refer to each other in any order, so each is worked out when it is first
 * needed. One with a mistake is undefined, so that its uses are not reported as well.
 */
export class Definitions<T> {
  readonly names: ReadonlySet<string>;
  readonly #define: (name: string) => T | undefined;
  readonly #values = new Map<string, T | undefined>();
  readonly #underWay = new Set<string>();

  constructor(names: Iterable<string>, define: (name: string) => T | undefined) {
    this.names = new Set(names);
    this.#define = define;
  }

  /** Reports a circle at `use`. */
  get(name: string, use: JsonLocation): T | undefined {
    if (this.#values.has(name)) return this.#values.get(name);
    if (this.#underWay.has(name)) return use.report(`this needs ${quote(name)}, which is defined through this`);
    if (this.#underWay.size === LIMITS.forwardReferences) {
      return use.report(`this ends a chain of over ${LIMITS.forwardReferences} names that are defined further down`);
    }
    this.#underWay.add(name);
    const value = this.#define(name);
    this.#underWay.delete(name);
    this.#values.set(name, value);
    return value;
  }

  /** Those without a mistake, in the order of the file. */
  all(location: JsonLocation): T[] {
    return [...this.names].map((name) => this.get(name, location)).filter((value) => value !== undefined);
  }
}
