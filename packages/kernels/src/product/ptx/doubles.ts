import { times } from "../../wgsl/text.js";
import type { Factor, Form } from "../form.js";
import { BYTES, Frame, SHARED, SIDE, type TensorKernel, ZERO } from "./frame.js";

// The f64 product on tensor cores, which round as ordinary fused multiply-adds do. Each of eight warps computes 64 rows
// and 32 columns. While they multiply one stage, the next is copied into the other half of shared memory.

const THREADS = 256;
/** There is no room for a second level of sums, so a longer one is left to several tasks. */
export const LONGEST_SUM = 2048;
const [WARP_ROWS, WARP_COLUMNS] = [64, 32];
const DEPTH = 16;
/** The entries after each staged line, which spread a fragment's reads over the memory banks. */
const PADDING = 4;
const OPERAND_BYTES = SIDE * (DEPTH + PADDING) * BYTES.f64;
const STAGE_BYTES = 2 * OPERAND_BYTES;

interface Staging {
  /** Starts to copy the next stage, of which only `remaining` terms exist, to this offset. The rest become zero. */
  fetch(offset: string, remaining: string): void;
  /** Reads one fragment of four terms for each eight of the warp's lines. */
  read(offset: string, k: number): string[];
}

/** An operand is staged in the order that it is stored in, so that neighbouring threads copy neighbouring entries. */
function staging(frame: Frame, factor: Factor, firstLine: string, lines: number): Staging {
  const { code, thread } = frame;
  const isAlongInner = frame.form.isAlongInner[factor];
  const [lineBytes, termBytes] = (isAlongInner ? [DEPTH + PADDING, 1] : [1, SIDE + PADDING]).map((n) => n * BYTES.f64);
  const base = code.compute("add.u32", code.compute("mov.u32", SHARED), factor === "a" ? 0 : OPERAND_BYTES);
  const staged = (line: string, k: string): string =>
    code.compute("mad.lo.u32", line, lineBytes, code.compute("mad.lo.u32", k, termBytes, base));

  const run = isAlongInner ? DEPTH : SIDE;
  const [along, between] = [code.compute("rem.u32", thread, run), code.compute("div.u32", thread, run)];
  const [line, k] = isAlongInner ? [between, along] : [along, between];
  const [lineStep, termStep] = isAlongInner ? [THREADS / run, 0] : [0, THREADS / run];
  const target = staged(line, k);
  const source = staged(code.compute("add.u32", firstLine, frame.quad), frame.member);
  const [stride, term] = [frame.innerStride(factor), code.compute("mov.u32", k)];

  return {
    fetch(offset, remaining) {
      const to = code.compute("add.u32", target, offset);
      for (let copy = 0; copy < (SIDE * DEPTH) / THREADS; copy++) {
        const exists = code.test(code.compute("add.u32", k, copy * termStep), "lt", remaining);
        const at = code.compute("selp.b32", code.compute("add.u32", term, copy * termStep), 0, exists);
        const from = frame.advanced(frame.line(factor, code.compute("add.u32", line, copy * lineStep)), at, stride);
        const place = `[${to}+${copy * (lineStep * lineBytes + termStep * termBytes)}]`;
        code.emit(
          "cp.async.ca.shared.global",
          place,
          `[${from}]`,
          BYTES.f64,
          code.compute("selp.b32", BYTES.f64, 0, exists),
        );
      }
      code.update("add.u32", term, DEPTH);
    },
    read(offset, first) {
      const from = code.compute("add.u32", source, offset);
      return times(lines / 8, (i) =>
        code.compute("ld.shared.f64", `[${from}+${8 * i * lineBytes + first * termBytes}]`),
      );
    },
  };
}

/** Cards before compute capability 9.0 multiply 8 rows at a time. Later ones need 16 to reach their full rate. */
function ptxOf(form: Form, computeCapability: number): string {
  const frame = new Frame(form);
  const { code, warp } = frame;
  const top = code.compute("mul.lo.u32", code.compute("rem.u32", warp, SIDE / WARP_ROWS), WARP_ROWS);
  const left = code.compute("mul.lo.u32", code.compute("div.u32", warp, SIDE / WARP_ROWS), WARP_COLUMNS);
  const [a, b] = [staging(frame, "a", top, WARP_ROWS), staging(frame, "b", left, WARP_COLUMNS)];
  const sums = times(WARP_ROWS / 8, () => times(WARP_COLUMNS / 4, () => code.compute("mov.f64", ZERO.f64)));
  const fragmentsAtOnce = computeCapability >= 90 ? 2 : 1;

  const multiply = (rows: string[], columns: string[]): void => {
    for (let i = 0; i < rows.length; i += fragmentsAtOnce) {
      for (const [j, column] of columns.entries()) {
        const tile = sums.slice(i, i + fragmentsAtOnce).flatMap((row) => row.slice(2 * j, 2 * j + 2));
        const opcode = `mma.sync.aligned.m${8 * fragmentsAtOnce}n8k4.row.col.f64.f64.f64.f64`;
        code.emit(opcode, tile, rows.slice(i, i + fragmentsAtOnce), [column], tile);
      }
    }
  };
  const remaining = code.compute("mov.u32", frame.inner);
  const fetch = (offset: string): void => {
    for (const operand of [a, b]) operand.fetch(offset, remaining);
    code.update("sub.u32", remaining, code.compute("min.u32", remaining, DEPTH));
  };

  const current = code.compute("mov.u32", 0);
  fetch(current);
  code.repeat(code.compute("div.u32", code.compute("add.u32", frame.inner, DEPTH - 1), DEPTH), () => {
    const other = code.compute("xor.b32", current, STAGE_BYTES);
    code.emit("cp.async.wait_all");
    code.emit("bar.sync", 0);
    for (let k = 0; k < DEPTH; k += 4) {
      multiply(a.read(current, k), b.read(current, k));
      // The tensor cores have work by now, so the copies' addresses cost no time.
      if (k === 0) fetch(other);
    }
    code.emit("mov.u32", current, other);
  });
  code.emit("cp.async.wait_all");

  const firstRow = code.compute("add.u32", top, frame.quad);
  const firstColumn = code.compute("mad.lo.u32", frame.member, 2, left);
  for (let i = 0; i < sums.length; i += 2) {
    const pair = [i, i + 1].map((at) => ({ row: code.compute("add.u32", firstRow, 8 * at), sums: sums[at] }));
    frame.store(pair, firstColumn);
  }
  return frame.module(computeCapability >= 90 ? "sm_90" : "sm_80", THREADS);
}

export const DOUBLES: TensorKernel = { threads: THREADS, sharedBytes: 2 * STAGE_BYTES, longestSum: LONGEST_SUM, ptxOf };
