import { expect, test } from "vitest";
import type { Kernel } from "../../src/ir/ir.js";
import { emitJs } from "../../src/js/emit.js";
import { optimize } from "../../src/passes/optimize.js";
import { Random, randomKernel, WORDS_EACH, WORKGROUP_SIZE } from "./random-kernel.js";

const KERNELS = Number(process.env.PROGRAMS ?? 300);

function load(kernel: Kernel) {
  return new Function(`return ${emitJs(kernel).source}`)();
}

test("optimising a random kernel changes none of its results", () => {
  for (let seed = 0; seed < KERNELS; seed++) {
    const random = new Random(seed);
    const kernel = randomKernel(random);
    const runs = [kernel, optimize(kernel)].map(load);
    for (let trial = 0; trial < 4; trial++) {
      const input = Uint32Array.from({ length: WORKGROUP_SIZE + random.below(10) }, () => random.edge());
      const [plain, optimised] = runs.map((run) => {
        const output = new Uint32Array(WORKGROUP_SIZE * WORDS_EACH);
        run([input, output], 1, 1, 1);
        return output.join();
      });
      expect(optimised, `seed ${seed}`).toBe(plain);
    }
  }
});
