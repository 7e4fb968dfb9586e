import { times } from "../../wgsl/text.js";
import type { Form } from "../form.js";
import type { Operand } from "./assembly.js";
import { BYTES, Frame, SIDE, ZERO } from "./frame.js";
import { DEPTH, MEMBER_TERMS, Reader } from "./reader.js";
import { anyThread, consume, CONSUMERS, PART_BYTES, produce, RING_BYTES, THREADS, WARPGROUP } from "./ring.js";
import { HIGH, LOW, MIDDLE, Splitter } from "./split.js";
import { SUMS, Totals, TOTALS_BYTES } from "./totals.js";

const X = process.env.X ?? "";
const [CONSUMER_REGISTERS, PRODUCER_REGISTERS] = [216, 72];
export { THREADS };
export const SHARED_BYTES = RING_BYTES + TOTALS_BYTES + (/[ab]/.test(X) ? 65536 : 0);

/** The products of parts, besides high times high, that reach an f32's last bit. */
const CORRECTIONS = [
  [LOW, HIGH],
  [HIGH, LOW],
  [MIDDLE, MIDDLE],
  [MIDDLE, HIGH],
  [HIGH, MIDDLE],
];

/** A part of a stage of `b` is four strips, each with 16 bytes of every column: a word for each member of a quad. */
const CELL_BYTES = 16;
const W = X.includes("w");
const STRIP_BYTES = SIDE * CELL_BYTES + (X.includes("o") ? 64 : 0);
/** The distance between the terms of an unsplit stage. The padding spreads the producer's writes over the banks. */
const PLAIN_PITCH = (SIDE + 2) * BYTES.f32;

/** The producer's share of a stage of `b`, chosen so that neighbouring threads load neighbouring entries. */
function readB(frame: Frame): { reader: Reader; column: string; member: Operand; terms: number[] } {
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

/** Asks for both operands' lines a few stages ahead, one for each of the producer's threads, to bring them into the cache. */
function prefetcher(frame: Frame): (isWithin: (ahead: number) => string) => void {
  const { code } = frame;
  if (!X.includes("l")) return () => {};
  const thread = code.compute("rem.u32", frame.thread, WARPGROUP);
  const operands = (["a", "b"] as const).map((factor) => {
    const stride = frame.innerStride(factor);
    const [line, term] = frame.form.isAlongInner[factor]
      ? [thread, 0]
      : [code.compute("and.b32", thread, 96), code.compute("and.b32", thread, 31)];
    return {
      stride,
      address: frame.advanced(frame.line(factor, line), code.compute("add.u32", term, 3 * DEPTH), stride),
    };
  });
  return (isWithin) => {
    for (const { stride, address } of operands) {
      code.emit(`@${isWithin(5)} prefetch.global.L2`, `[${address}]`);
      code.emit("mov.u64", address, frame.advanced(address, DEPTH, stride));
    }
  };
}

function produceSplit(frame: Frame): string {
  const { code } = frame;
  const [splitter, { reader, column, member }] = [new Splitter(code), readB(frame)];
  const offset = code.compute("mad.lo.u32", column, W ? 64 : CELL_BYTES, code.compute("mul.lo.u32", member, 4));
  const twist = code.compute("and.b32", code.compute("shl.b32", column, 3), 48);
  const fill = (stage: string): void => {
    reader.take();
    const to = code.compute("add.u32", stage, offset);
    const place = (part: number, strip: number, line: number): string =>
      W
        ? `[${code.compute("add.u32", to, code.compute("xor.b32", twist, 16 * strip))}+${part * PART_BYTES + 512 * line}]`
        : `[${to}+${part * PART_BYTES + strip * STRIP_BYTES + 8 * line * CELL_BYTES}]`;
    if (X.includes("n")) return;
    for (const [line, values] of reader.values.entries()) {
      for (let strip = 0; strip < 4; strip++) {
        const pair = MEMBER_TERMS[2 * strip];
        const own = frame.form.isAlongInner.b
          ? values.slice(2 * strip, 2 * strip + 2)
          : times(4, (each) => values.slice(pair + 4 * each, pair + 4 * each + 2)).flat();
        for (const [part, words] of splitter.split(own).entries()) {
          if (words.length > 1) code.emit("st.shared.v4.b32", place(part, strip, line), words);
          else code.emit("st.shared.b32", place(part, strip, line), words[0]);
        }
      }
    }
  };
  const prefetch = prefetcher(frame);
  produce(frame, fill, (isWithin) => {
    if (!X.includes("n")) reader.loadNext(isWithin);
    prefetch(isWithin);
  });
  return splitter.wasInexact();
}

function producePlain(frame: Frame): void {
  const { code } = frame;
  const { reader, column, member, terms } = readB(frame);
  const offset = code.compute("mad.lo.u32", column, BYTES.f32, code.compute("mul.lo.u32", member, 4 * PLAIN_PITCH));
  const fill = (stage: string): void => {
    reader.take();
    const to = code.compute("add.u32", stage, offset);
    for (const [line, values] of reader.values.entries()) {
      values.forEach((value, i) =>
        code.emit("st.shared.f32", `[${to}+${terms[i] * PLAIN_PITCH + 8 * line * BYTES.f32}]`, value),
      );
    }
  };
  produce(frame, fill, (isWithin) => reader.loadNext(isWithin));
}

/** A consumer's two rows of the square. */
function rowsOf({ code, warp, quad }: Frame): string[] {
  const first = code.compute("mad.lo.u32", warp, 16, quad);
  return [first, code.compute("add.u32", first, 8)];
}

function readA(frame: Frame): Reader {
  return new Reader(frame, "a", rowsOf(frame), frame.code.compute("mul.lo.u32", frame.member, 4), MEMBER_TERMS);
}

function consumeSplit(frame: Frame, totals: Totals): string {
  const { code } = frame;
  const [splitter, reader] = [new Splitter(code), readA(frame)];
  const corrections = times(SUMS, () => code.compute("mov.f32", ZERO.f32));
  const fresh = times(SUMS / 2, () => code.compute("mov.f32", ZERO.f32));
  const consumer = code.compute("div.u32", frame.thread, WARPGROUP);

  const multiply = (a: string[][][], stage: string, index: string, isWithin: (ahead: number) => string): void => {
    const start = code.compute("cvt.u64.u32", code.compute("shr.u32", code.compute("and.b32", stage, 0x3ffff), 4));
    const issue = (sums: readonly string[], adds: boolean, [ofA, ofB]: number[], step: number, column = 0): void => {
      const fragment = [2 * step, 2 * step + 1].flatMap((strip) => a.map((row) => row[ofA][strip]));
      const bytes = W
        ? ofB * PART_BYTES + 32 * step + column * 64
        : ofB * PART_BYTES + 2 * step * STRIP_BYTES + column * CELL_BYTES;
      const descriptor = code.compute(
        "add.u64",
        start,
        W
          ? `0x${(BigInt(bytes / 16 + 2 ** 16 + 32 * 2 ** 32) + (2n << 62n)).toString(16)}`
          : (bytes + STRIP_BYTES * 2 ** 16 + 8 * CELL_BYTES * 2 ** 32) / 16,
      );
      const opcode = `wgmma.mma_async.sync.aligned.m64n${2 * sums.length}k16.f32.bf16.bf16`;
      code.emit(opcode, sums, fragment, descriptor, Number(adds), 1, 1, 0);
    };
    if (X.includes("p")) {
      const waits = code.test(code.compute("or.b32", index, consumer), "ne", 0);
      code.emit(`@${waits} bar.sync`, code.compute("add.u32", consumer, 10), 256);
    }
    const pass = (): void => {
      if (!X.includes("p")) return;
      const arrives = code.compute("or.pred", isWithin(1), code.test(consumer, "eq", 0));
      code.emit(`@${arrives} bar.arrive`, code.compute("sub.u32", 11, consumer), 256);
    };
    for (let half = 0; half < 2; half++) {
      code.emit("wgmma.fence.sync.aligned");
      times(2, (step) => issue(fresh, step > 0, [HIGH, HIGH], step, (half * SIDE) / 2));
      code.emit("wgmma.commit_group.sync.aligned");
      for (const parts of CORRECTIONS) issue(corrections, true, parts, half);
      code.emit("wgmma.commit_group.sync.aligned");
      code.emit("wgmma.wait_group.sync.aligned", 1);
      if (half === 0) pass();
      fresh
        .slice(0, X.includes("d") ? 1 : 32)
        .forEach((sum, i) => code.update("add.rn.f32", totals.sums[half * fresh.length + i], sum));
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
  consume(
    frame,
    () => {
      reader.take();
      return reader.values.map((row) => splitter.split(row));
    },
    (isWithin) => X.includes("m") || reader.loadNext(isWithin),
    multiply,
    (stage) => totals.endStage(stage, addCorrections),
  );
  addCorrections();
  totals.addEarlierRuns();

  // Zero times a sum is NaN if that sum has overflowed, which its parts may do where the whole would not.
  const zeroOrNaN = code.compute("mov.f32", ZERO.f32);
  for (const sum of totals.sums) code.emit("fma.rn.f32", zeroOrNaN, sum, ZERO.f32, zeroOrNaN);
  return code.compute("or.pred", splitter.wasInexact(), code.compute("setp.nan.f32", zeroOrNaN, zeroOrNaN));
}

function consumePlain(frame: Frame, totals: Totals): void {
  const { code } = frame;
  const reader = readA(frame);
  const firstMember = code.compute("and.b32", frame.thread, 28);
  const { sums } = totals;

  const multiply = (a: string[][], stage: string): void => {
    const own = code.compute("mad.lo.u32", frame.member, 2 * BYTES.f32, stage);
    code.repeat(4, (member) => {
      const [lane, from] = [
        code.compute("add.u32", firstMember, member),
        code.compute("mad.lo.u32", member, 4 * PLAIN_PITCH, own),
      ];
      for (const [i, term] of MEMBER_TERMS.entries()) {
        const rows = a.map((row) => code.compute("shfl.sync.idx.b32", row[i], lane, 31, -1));
        for (let at = 0; at < SUMS; at += 4) {
          const columns = times(2, () => code.register("b32"));
          code.emit("ld.shared.v2.f32", columns, `[${from}+${term * PLAIN_PITCH + 2 * at * BYTES.f32}]`);
          times(4, (j) => code.emit("fma.rn.f32", sums[at + j], rows[j >> 1], columns[j & 1], sums[at + j]));
        }
      }
    });
  };
  const copy = (): string[][] => {
    reader.take();
    return reader.values.map((row) => row.map((value) => code.compute("mov.f32", value)));
  };
  totals.clear();
  consume(
    frame,
    copy,
    (isWithin) => reader.loadNext(isWithin),
    multiply,
    (stage) => totals.endStage(stage),
  );
  totals.addEarlierRuns();
}

export function singlesPtx(form: Form): string {
  const frame = new Frame(form);
  const { code } = frame;
  code.when(code.test(frame.thread, "ge", CONSUMERS * WARPGROUP), () => {
    code.emit("setmaxnreg.dec.sync.aligned.u32", PRODUCER_REGISTERS);
    code.when(anyThread(frame, produceSplit(frame)), () => producePlain(frame));
    code.emit("ret");
  });
  code.emit("setmaxnreg.inc.sync.aligned.u32", CONSUMER_REGISTERS);
  if (X.includes("c")) frame.prefetchResult(CONSUMERS * WARPGROUP);
  const totals = new Totals(frame);
  code.when(anyThread(frame, consumeSplit(frame, totals)), () => consumePlain(frame, totals));
  const rows = rowsOf(frame).map((row, i) => ({ row, sums: totals.sums.filter((_, at) => (at >> 1) % 2 === i) }));
  frame.store(rows, code.compute("mul.lo.u32", frame.member, 2));
  return frame.module("sm_90a", THREADS);
}
