// The product of split operands on tensor cores. Each role gives a predicate that holds if the result cannot be trusted.
//
// Tensor cores round their sums towards zero, so a long sum in them drifts. The products of high parts, which carry nearly
// all of the value, are therefore summed there for one stage only, and then added to the totals by ordinary additions.
// The corrections are 256 times smaller, and so is their drift, so they can stay there for a whole run.
import { times } from "../../wgsl/text.js";
import type { Assembly } from "./assembly.js";
import { type Frame, SIDE, ZERO } from "./frame.js";
import { MEMBER_TERMS } from "./reader.js";
import { consume, PART_BYTES, produce } from "./ring.js";
import { readA, readB } from "./shares.js";
import { HIGH, LOW, MIDDLE, Splitter } from "./split.js";
import { SUMS, type Totals } from "./totals.js";

/** The products of parts, besides high times high, that reach an f32's last bit. */
const CORRECTIONS = [
  [LOW, HIGH],
  [HIGH, LOW],
  [MIDDLE, MIDDLE],
  [MIDDLE, HIGH],
  [HIGH, MIDDLE],
];

/** A part of a stage of `b` is four strips, each with 16 bytes of every column: a word for each member of a quad. */
const STRIPS = 4;
const CELL_BYTES = 16;
const STRIP_BYTES = SIDE * CELL_BYTES;

export function produceSplit(frame: Frame): string {
  const { code } = frame;
  const [splitter, { reader, column, member }] = [new Splitter(code), readB(frame)];
  const offset = code.compute("mad.lo.u32", column, CELL_BYTES, code.compute("mul.lo.u32", member, 4));
  produce(frame, reader, (stage) => {
    const to = code.compute("add.u32", stage, offset);
    for (const [line, values] of reader.values.entries()) {
      for (let strip = 0; strip < STRIPS; strip++) {
        const pair = MEMBER_TERMS[2 * strip];
        const own = frame.form.isAlongInner.b
          ? values.slice(2 * strip, 2 * strip + 2)
          : times(4, (each) => values.slice(pair + 4 * each, pair + 4 * each + 2)).flat();
        for (const [part, words] of splitter.split(own).entries()) {
          const place = `[${to}+${part * PART_BYTES + strip * STRIP_BYTES + 8 * line * CELL_BYTES}]`;
          if (words.length > 1) code.emit("st.shared.v4.b32", place, words);
          else code.emit("st.shared.b32", place, words[0]);
        }
      }
    }
  });
  return splitter.wasInexact();
}

/** Starts a product of one part of each operand, over the first or the second 16 terms, from a column of the square on. */
type Issue = (sums: readonly string[], adds: boolean, parts: readonly number[], step: number, column?: number) => void;

/** `a` holds words by row, part and strip, and `b` is the stage at this address. */
function issuer(code: Assembly, a: readonly string[][][], stage: string): Issue {
  const start = code.compute("cvt.u64.u32", code.compute("shr.u32", code.compute("and.b32", stage, 0x3ffff), 4));
  return (sums, adds, [ofA, ofB], step, column = 0) => {
    const fragment = [2 * step, 2 * step + 1].flatMap((strip) => a.map((row) => row[ofA][strip]));
    const bytes = ofB * PART_BYTES + 2 * step * STRIP_BYTES + column * CELL_BYTES;
    // A descriptor counts in 16 bytes: the address, the distance between strips, and that between groups of 8 columns.
    const descriptor = code.compute("add.u64", start, (bytes + STRIP_BYTES * 2 ** 16 + 8 * CELL_BYTES * 2 ** 32) / 16);
    const opcode = `wgmma.mma_async.sync.aligned.m64n${2 * sums.length}k16.f32.bf16.bf16`;
    code.emit(opcode, sums, fragment, descriptor, Number(adds), 1, 1, 0);
  };
}

export function consumeSplit(frame: Frame, totals: Totals): string {
  const { code } = frame;
  const [splitter, reader] = [new Splitter(code), readA(frame)];
  const corrections = times(SUMS, () => code.compute("mov.f32", ZERO.f32));
  // There are registers for only half of the high parts' sums. Each half is added up while corrections are computed.
  const fresh = times(SUMS / 2, () => code.compute("mov.f32", ZERO.f32));

  const multiply = (a: string[][][], stage: string): void => {
    const issue = issuer(code, a, stage);
    for (let half = 0; half < 2; half++) {
      code.emit("wgmma.fence.sync.aligned");
      times(2, (step) => issue(fresh, step > 0, [HIGH, HIGH], step, (half * SIDE) / 2));
      code.emit("wgmma.commit_group.sync.aligned");
      for (const parts of CORRECTIONS) issue(corrections, true, parts, half);
      code.emit("wgmma.commit_group.sync.aligned");
      code.emit("wgmma.wait_group.sync.aligned", 1);
      fresh.forEach((sum, i) => code.update("add.rn.f32", totals.sums[half * fresh.length + i], sum));
    }
    code.emit("wgmma.wait_group.sync.aligned", 0);
  };
  const addCorrections = (): void => {
    for (const [i, correction] of corrections.entries()) {
      code.update("add.rn.f32", totals.sums[i], correction);
      code.emit("mov.f32", correction, ZERO.f32);
    }
  };
  totals.clear();
  consume(frame, reader, {
    prepare: (rows) => rows.map((row) => splitter.split(row)),
    multiply,
    endStage: (stage) => totals.endStage(stage, addCorrections),
  });
  addCorrections();
  totals.addEarlierRuns();

  // Zero times a sum is NaN if that sum has overflowed, which its parts may do where the whole would not.
  const zeroOrNaN = code.compute("mov.f32", ZERO.f32);
  for (const sum of totals.sums) code.emit("fma.rn.f32", zeroOrNaN, sum, ZERO.f32, zeroOrNaN);
  return code.compute("or.pred", splitter.wasInexact(), code.compute("setp.nan.f32", zeroOrNaN, zeroOrNaN));
}
