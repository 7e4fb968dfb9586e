import type { Kernel } from "../ir/ir.js";
import { removeDeadCode } from "./dead-code.js";
import { flatten } from "./flatten.js";
import { loadBits } from "./load-bits.js";
import { promote } from "./promote.js";
import { propagate } from "./propagate.js";
import { shareTables } from "./tables.js";
import { unroll } from "./unroll.js";

/** Each round unrolls one level of a nest of loops. */
const ROUNDS = 6;

/** A kernel with the same results that runs faster. What ptxas and V8 do well is left to them. */
export function optimize(original: Kernel): Kernel {
  let kernel = simplify(flatten(original));
  for (let round = 0; round < ROUNDS; round++) {
    const changed = unroll(promote(loadBits(kernel)));
    if (changed === kernel) break;
    kernel = simplify(changed);
  }
  // This comes last, because unrolling and promoting do away with many tables altogether.
  const shared = shareTables(kernel);
  return shared === kernel ? kernel : simplify(shared);
}

function simplify(kernel: Kernel): Kernel {
  return flatten(removeDeadCode(propagate(kernel)));
}
