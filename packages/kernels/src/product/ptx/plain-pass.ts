// The same square by ordinary f32 arithmetic, for data that the split cannot hold. The sums end in the same registers.
import { times } from "../../wgsl/text.js";
import { BYTES, type Frame, SIDE } from "./frame.js";
import { MEMBER_TERMS } from "./reader.js";
import { consume, produce } from "./ring.js";
import { readA, readB } from "./shares.js";
import { SUMS, type Totals } from "./totals.js";

/** The distance between the terms of a stage. The padding spreads the producer's writes over the banks. */
const PITCH = (SIDE + 2) * BYTES.f32;

export function producePlain(frame: Frame): void {
  const { code } = frame;
  const { reader, column, member, terms } = readB(frame);
  const offset = code.compute("mad.lo.u32", column, BYTES.f32, code.compute("mul.lo.u32", member, 4 * PITCH));
  produce(frame, reader, (stage) => {
    const to = code.compute("add.u32", stage, offset);
    for (const [line, values] of reader.values.entries()) {
      values.forEach((value, i) =>
        code.emit("st.shared.f32", `[${to}+${terms[i] * PITCH + 8 * line * BYTES.f32}]`, value),
      );
    }
  });
}

export function consumePlain(frame: Frame, totals: Totals): void {
  const { code } = frame;
  const reader = readA(frame);
  const firstMember = code.compute("and.b32", frame.thread, 28);
  const { sums } = totals;

  // A row's terms are spread over a quad, so each member passes its own round in turn.
  const multiply = (a: string[][], stage: string): void => {
    const own = code.compute("mad.lo.u32", frame.member, 2 * BYTES.f32, stage);
    code.repeat(4, (member) => {
      const lane = code.compute("add.u32", firstMember, member);
      const from = code.compute("mad.lo.u32", member, 4 * PITCH, own);
      for (const [i, term] of MEMBER_TERMS.entries()) {
        const rows = a.map((row) => code.compute("shfl.sync.idx.b32", row[i], lane, 31, -1));
        for (let at = 0; at < SUMS; at += 4) {
          const columns = times(2, () => code.register("b32"));
          code.emit("ld.shared.v2.f32", columns, `[${from}+${term * PITCH + 2 * at * BYTES.f32}]`);
          times(4, (j) => code.emit("fma.rn.f32", sums[at + j], rows[j >> 1], columns[j & 1], sums[at + j]));
        }
      }
    });
  };
  totals.clear();
  consume(frame, reader, {
    prepare: (rows) => rows.map((row) => row.map((value) => code.compute("mov.f32", value))),
    multiply,
    endStage: (stage) => totals.endStage(stage),
  });
  totals.addEarlierRuns();
}
