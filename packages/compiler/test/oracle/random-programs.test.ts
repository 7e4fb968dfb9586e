import { describe, test } from "vitest";
import { differences, randomProgram } from "./random/program.js";
import { dawn, expectNone, faultsOf, ours } from "./runners/compare.js";
import { times } from "./runners/runner.js";

const FIRST_SEED = Number(process.env.SEED ?? 0);
const PROGRAMS = Number(process.env.PROGRAMS ?? (process.env.SEED ? 1 : 40));

// Without an adapter, the two back ends can still be held against each other.
const [oracle, ...others] = dawn ? [dawn, ...ours] : ours;

describe(`a random program gives what it gives through ${oracle.name}`, () => {
  let hasPrinted = false;

  test.each(times(PROGRAMS, (index) => FIRST_SEED + index))("SEED=%i", async (seed) => {
    const program = randomProgram(seed, dawn?.takes("f16"));
    const expected = await oracle.run(program);
    const faults = await faultsOf(program, (buffers) => differences(program, buffers, expected), others);
    // One program is enough to read, and any other comes back with its seed.
    const details = hasPrinted ? "" : `overrides: ${JSON.stringify(program.constants)}\n${program.wgsl}`;
    hasPrinted ||= faults.length > 0;
    expectNone(faults, details);
  });
});
