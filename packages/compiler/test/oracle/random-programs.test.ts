import { describe, test } from "vitest";
import { differences, randomProgram } from "./random/program.js";
import { dawn, expectNone, faultsOf, ours } from "./runners/compare.js";
import { unoptimised } from "./runners/javascript.js";
import { times } from "./runners/runner.js";

const FIRST_SEED = Number(process.env.SEED ?? 0);
const PROGRAMS = Number(process.env.PROGRAMS ?? (process.env.SEED ? 1 : 20));

describe("a random program gives one result on every runner", () => {
  let hasPrinted = false;

  test.each(times(PROGRAMS, (index) => FIRST_SEED + index))("SEED=%i", async (seed) => {
    // Every fourth program has subgroups and goes out of bounds, where Dawn's results are its own.
    const isPortable = seed % 4 !== 3;
    const program = randomProgram(seed, { isPortable, allowsHalves: dawn?.takes("f16") });
    const oracle = (isPortable && dawn) || unoptimised;
    const expected = await oracle.run(program);
    const faults = await faultsOf(program, (buffers) => differences(program, buffers, expected), ours);
    // One program is enough to read, and any other comes back with its seed.
    const text = hasPrinted ? "" : `\noverrides: ${JSON.stringify(program.constants)}\n${program.wgsl}`;
    hasPrinted ||= faults.length > 0;
    expectNone(faults, `The oracle is ${oracle.name}.${text}`);
  });
});
