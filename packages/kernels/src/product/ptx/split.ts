import { times } from "../../wgsl/text.js";
import type { Assembly } from "./assembly.js";

// An f32 has 24 significant bits and a bf16 has 8, over the same range of exponents. So an f32 is the exact sum of three
// bf16 parts, with no scaling. The exceptions are NaN, the infinities, values that round up to an infinity, and values
// below 2⁻¹¹⁰ whose last bits lie under the smallest bf16. In each of those cases the last part has bits left over.

export const [HIGH, MIDDLE, LOW] = [0, 1, 2];
export const PARTS = 3;

/** Splits a thread's values, and remembers whether that was ever inexact. */
export class Splitter {
  readonly #lastParts: string;

  constructor(private readonly code: Assembly) {
    this.#lastParts = code.compute("mov.u32", 0);
  }

  /** By part, a word for each two neighbouring values, with the first of them in its low half. */
  split(values: readonly string[]): string[][] {
    const pairs = times(values.length / 2, (pair) => this.#splitPair(values[2 * pair], values[2 * pair + 1]));
    return times(PARTS, (part) => pairs.map((words) => words[part]));
  }

  wasInexact(): string {
    return this.code.test(this.code.compute("and.b32", this.#lastParts, 0xffff), "ne", 0);
  }

  #splitPair(first: string, second: string): string[] {
    const { code } = this;
    const rounded = times(PARTS - 1, () => {
      const word = code.compute("cvt.rn.bf16x2.f32", second, first);
      first = code.compute("sub.rn.f32", first, code.compute("shl.b32", word, 16));
      second = code.compute("sub.rn.f32", second, code.compute("and.b32", word, "0xffff0000"));
      return word;
    });
    code.update("or.b32", this.#lastParts, code.compute("or.b32", first, second));
    return [...rounded, code.compute("prmt.b32", first, second, "0x7632")];
  }
}
