import { times } from "../../wgsl/text.js";
import type { Factor } from "../form.js";
import type { Operand } from "./assembly.js";
import { BYTES, type Frame, ZERO } from "./frame.js";

/** How many terms of each sum a stage holds. */
export const DEPTH = 32;

/**
 * The terms of a stage that a quad's first member holds; each later member's lie four further on. The order of a sum's
 * terms is free as long as both operands agree, and this one lets a thread load four neighbours at once.
 */
export const MEMBER_TERMS = [0, 1, 2, 3, 16, 17, 18, 19];

/** Loads a thread's share of an f32 operand into registers, a stage at a time. */
export class Reader {
  /** By line, then in the order of the terms that were asked for. */
  readonly values: readonly string[][];
  readonly #addresses: readonly string[];
  readonly #stride: Operand;

  /**
   * Loads the first stage: for each of these lines of the square, the terms that lie at `terms` from `firstTerm`. If
   * the sums are not a whole number of stages long, the first is the short one, so that later loads need no checks.
   */
  constructor(
    private readonly frame: Frame,
    private readonly factor: Factor,
    lines: readonly Operand[],
    firstTerm: Operand,
    private readonly terms: readonly number[],
  ) {
    const { code } = frame;
    this.#stride = frame.innerStride(factor);
    this.#addresses = lines.map((line) => frame.advanced(frame.line(factor, line), firstTerm, this.#stride));
    this.values = lines.map(() => times(terms.length, () => code.compute("mov.f32", ZERO.f32)));
    const length = code.compute("add.u32", code.compute("rem.u32", code.compute("sub.u32", frame.inner, 1), DEPTH), 1);
    this.#load(length, (term) => `@${code.test(code.compute("add.u32", firstTerm, term), "lt", length)} `);
  }

  /** Replaces `values` with those of the next stage. */
  loadNext(): void {
    this.#load(DEPTH, () => "");
  }

  #load(length: Operand, guard: (term: number) => string): void {
    const { frame, terms } = this;
    const { code, form } = frame;
    const isAlongInner = form.isAlongInner[this.factor];
    const width = isAlongInner && form.isAligned ? 4 : 1;
    // With `.nc` the assembler would be free to move the loads down to their first use, where nothing hides their latency.
    const opcode = `ld.global${width > 1 ? ".v4" : ""}.f32`;
    for (const [line, address] of this.#addresses.entries()) {
      for (let i = 0; i < terms.length; i += width) {
        const bytes = terms[i] * BYTES.f32;
        const from = isAlongInner ? `${address}+${bytes}` : code.compute("mad.wide.u32", this.#stride, bytes, address);
        const values = this.values[line].slice(i, i + width);
        code.emit(guard(terms[i]) + opcode, width > 1 ? values : values[0], `[${from}]`);
      }
      code.emit("mov.u64", address, frame.advanced(address, length, this.#stride));
    }
  }
}
