// Which entries of the f32 operands each thread of a block loads.
import { times } from "../../wgsl/text.js";
import type { Operand } from "./assembly.js";
import type { Frame } from "./frame.js";
import { DEPTH, MEMBER_TERMS, Reader } from "./reader.js";
import { WARPGROUP } from "./ring.js";

/** A producer thread's part of a stage of `b`. Its lines are eight columns apart. */
export interface ShareOfB {
  readonly reader: Reader;
  readonly column: string;
  /** Its terms lie at `terms` from four times this. */
  readonly member: Operand;
  readonly terms: readonly number[];
}

/** The shares are chosen so that neighbouring threads load neighbouring entries. */
export function readB(frame: Frame): ShareOfB {
  const { code } = frame;
  const thread = code.compute("rem.u32", frame.thread, WARPGROUP);
  if (!frame.form.isAlongInner.b) {
    const terms = times(DEPTH, (term) => term);
    return { reader: new Reader(frame, "b", [thread], 0, terms), column: thread, member: 0, terms };
  }
  const column = code.compute("add.u32", code.compute("and.b32", thread, 96), frame.quad);
  const columns = times(4, (line) => code.compute("add.u32", column, 8 * line));
  const reader = new Reader(frame, "b", columns, code.compute("mul.lo.u32", frame.member, 4), MEMBER_TERMS);
  return { reader, column, member: frame.member, terms: MEMBER_TERMS };
}

/** A consumer thread's two rows of the square, as tensor cores assign them. */
export function rowsOf({ code, warp, quad }: Frame): string[] {
  const first = code.compute("mad.lo.u32", warp, 16, quad);
  return [first, code.compute("add.u32", first, 8)];
}

/** A consumer keeps its share of `a` in registers, from which tensor cores can take it. */
export function readA(frame: Frame): Reader {
  return new Reader(frame, "a", rowsOf(frame), frame.code.compute("mul.lo.u32", frame.member, 4), MEMBER_TERMS);
}
