// The f32 product on Hopper's tensor cores. A block first computes its square from split operands. If any thread met a value
// that the split cannot hold, the block computes the square again in plain f32, before it has stored anything.
import type { Form } from "../form.js";
import { Frame, type TensorKernel } from "./frame.js";
import { consumePlain, producePlain } from "./plain-pass.js";
import { anyThread, CONSUMERS, RING_BYTES, THREADS, WARPGROUP } from "./ring.js";
import { rowsOf } from "./shares.js";
import { consumeSplit, produceSplit } from "./split-pass.js";
import { Totals, TOTALS_BYTES } from "./totals.js";

/** Every thread starts with 168 registers. The producer gives some up, since the consumers hold all the sums. */
const [CONSUMER_REGISTERS, PRODUCER_REGISTERS] = [216, 72];

function ptxOf(form: Form): string {
  const frame = new Frame(form);
  const { code } = frame;
  code.when(code.test(frame.thread, "ge", CONSUMERS * WARPGROUP), () => {
    code.emit("setmaxnreg.dec.sync.aligned.u32", PRODUCER_REGISTERS);
    code.when(anyThread(frame, produceSplit(frame)), () => producePlain(frame));
    code.emit("ret");
  });
  code.emit("setmaxnreg.inc.sync.aligned.u32", CONSUMER_REGISTERS);
  const totals = new Totals(frame);
  code.when(anyThread(frame, consumeSplit(frame, totals)), () => consumePlain(frame, totals));
  const rows = rowsOf(frame).map((row, i) => ({ row, sums: totals.sums.filter((_, at) => (at >> 1) % 2 === i) }));
  frame.store(rows, code.compute("mul.lo.u32", frame.member, 2));
  return frame.module("sm_90a", THREADS);
}

export const SINGLES: TensorKernel = { threads: THREADS, sharedBytes: RING_BYTES + TOTALS_BYTES, ptxOf };
