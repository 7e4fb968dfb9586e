import { expect, test } from "vitest";
import { PROJECT_SHADERS, type ProjectShader } from "./project/shaders.js";
import { dawn, expectNone, faultsOf, ours } from "./runners/compare.js";
import { isSame } from "./runners/judge.js";
import { javascript, unoptimised } from "./runners/javascript.js";
import { type Buffers, decode } from "./runners/runner.js";

/** For quotients, roots and fused products. The inputs are small whole numbers, so most results are exact. */
const TOLERANCE = 2e-6;

function differences({ types }: ProjectShader, actual: Buffers, expected: Buffers) {
  return Object.keys(expected).flatMap((name) => {
    if (Buffer.compare(actual[name], expected[name]) === 0) return [];
    const type = types[name] ?? "u32";
    const [values, wanted] = [actual, expected].map((buffers) => decode(type, buffers[name]));
    const isRight = (value: number, right: number) =>
      isSame(value, right) || (type[0] === "f" && Math.abs(value - right) <= TOLERANCE * Math.max(Math.abs(right), 8));
    return wanted.flatMap((right, index) =>
      isRight(values[index], right) ? [] : `${name}[${index}] is ${values[index]}, not ${right}`,
    );
  });
}

/** The wide products take long to compile, and differ little. A long run has them all, and any other one of each kind. */
const SHADERS = PROJECT_SHADERS.filter(
  ({ name }) =>
    process.env.PROGRAMS ||
    !/\.(aligned|ragged)$/.test(name) ||
    /(TransposedA\.aligned|updateRows\.ragged)$/.test(name),
);

for (const shader of SHADERS) {
  test(shader.name, async () => {
    const oracle = dawn?.takes(shader.wgsl) && !shader.isSerial ? dawn : unoptimised;
    const others = shader.isSerial ? [javascript] : ours;
    const expected = await oracle.run({ ...shader, wgsl: shader.twin ?? shader.wgsl });
    const changed = Object.keys(expected).filter((name) => Buffer.compare(expected[name], shader.buffers[name]) !== 0);
    expect(changed).not.toHaveLength(0);
    expectNone(await faultsOf(shader, (buffers) => differences(shader, buffers, expected), others));
  });
}
