import { expect, test } from "vitest";
import type { Kernel } from "../../src/ir/ir.js";
import { emitJs } from "../../src/js/emit.js";
import { optimize } from "../../src/passes/optimize.js";
import { lower } from "../../src/wgsl/lower.js";
import { differences, randomProgram } from "../oracle/random/program.js";
import { Arena } from "../oracle/runners/arena.js";
import { interpreter } from "../oracle/runners/ptx.js";
import { type Dispatch, encode, gridOf, times } from "../oracle/runners/runner.js";
import { Random, randomKernel, WORDS_EACH, WORKGROUP_SIZE } from "./random-kernel.js";

const FIRST_SEED = Number(process.env.SEED ?? 0);
const seeds = (count: number) =>
  times(Number(process.env.PROGRAMS ?? (process.env.SEED ? 1 : count)), (index) => FIRST_SEED + index);

function inJavaScript(kernel: Kernel) {
  const run = new Function(`return ${emitJs(kernel).source}`)();
  return (dispatch: Dispatch) => {
    const arena = new Arena(dispatch.buffers);
    const memories = kernel.bindings.map(({ name }) => arena.view(name));
    run(memories, ...gridOf(dispatch));
    return arena.collect();
  };
}

test("optimising a random kernel changes none of its results", async () => {
  for (const seed of seeds(120)) {
    const random = new Random(seed);
    const kernel = randomKernel(random);
    const ir = optimize(kernel);
    const [plain, optimised] = [kernel, ir].map(inJavaScript);
    for (let trial = 0; trial < 4; trial++) {
      const words = times(WORKGROUP_SIZE + random.below(10), () => random.edge());
      const buffers = { input: encode("u32", words), output: new Uint8Array(4 * WORKGROUP_SIZE * WORDS_EACH) };
      const dispatch = { wgsl: "", ir, buffers };
      const expected = plain(dispatch).output.join();
      expect(optimised(dispatch).output.join(), `SEED=${seed}`).toBe(expected);
      // PTX's addresses do not wrap, and its interpreter fails on an access that is out of bounds.
      if (trial === 0) expect((await interpreter.run(dispatch)).output.join(), `SEED=${seed}`).toBe(expected);
    }
  }
});

test("optimising a random WGSL program changes none of its results", () => {
  for (const seed of seeds(10)) {
    const program = randomProgram(seed, true);
    const kernel = lower(program.wgsl, { entryPoint: "main", constants: program.constants });
    const [plain, optimised] = [kernel, optimize(kernel)].map((each) => inJavaScript(each)(program));
    expect(differences(program, optimised, plain), `SEED=${seed}`).toEqual([]);
  }
});
