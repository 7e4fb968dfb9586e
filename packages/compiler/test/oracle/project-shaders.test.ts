import { expect, test } from "vitest";
import { PROJECT_SHADERS, type ProjectShader } from "./project/shaders.js";
import { expectNone, faultsOf, isSame, runnersFor } from "./runners/compare.js";
import { type Buffers, decode } from "./runners/runner.js";

/** For quotients, roots and fused products. The inputs are small whole numbers, so most results are exact. */
const TOLERANCE = 2e-6;

function differences({ types }: ProjectShader, actual: Buffers, expected: Buffers) {
  return Object.keys(expected).flatMap((name) => {
    const type = types[name] ?? "u32";
    const [values, wanted] = [actual, expected].map((buffers) => decode(type, buffers[name]));
    const isRight = (value: number, right: number) =>
      isSame(value, right) || (type[0] === "f" && Math.abs(value - right) <= TOLERANCE * Math.max(Math.abs(right), 8));
    return wanted.flatMap((right, index) =>
      isRight(values[index], right) ? [] : `${name}[${index}] is ${values[index]}, not ${right}`,
    );
  });
}

for (const shader of PROJECT_SHADERS) {
  test(shader.name, async () => {
    const [oracle, ...others] = runnersFor(shader);
    const expected = await oracle.run({ ...shader, wgsl: shader.twin ?? shader.wgsl });
    expect(differences(shader, shader.buffers, expected), "what the shader changes").not.toHaveLength(0);
    expectNone(await faultsOf(shader, (buffers) => differences(shader, buffers, expected), others));
  });
}
