import { expect, test } from "vitest";
import { generator, RANDOM_CASES } from "./cases.js";

const FIRST_SEED = Number(process.env.SEED ?? 1);

/** Submits a case in this scope, and gives its task. */
export function submitCase(scope, { kernel, inputs, given, params }, options) {
  const buffers = Object.entries({ ...inputs, ...given }).map(([name, source]) => [
    name,
    scope.buffer({ ...source, name }),
  ]);
  return scope.submit(kernel, Object.fromEntries(buffers), params, options);
}

function describeCase({ kernel, inputs, params }) {
  const shapes = Object.entries(inputs).map(([name, { type, shape }]) => `${name}: ${type} [${shape}]`);
  return `${kernel.name} of ${shapes.join(", ")} with ${JSON.stringify(params)}`;
}

/** Without slack, a result must be the very same, down to the sign of a zero. */
export async function expectCase(runtime, example, options) {
  const scope = runtime.scope();
  try {
    const { outputs } = submitCase(scope, example, options);
    for (const [name, { shape, data, slack, type }] of Object.entries(example.expected)) {
      expect(outputs[name], describeCase(example)).toMatchObject({ shape, ...(type && { type }) });
      const found = await scope.read(outputs[name]);
      const at = data.findIndex(
        (value, i) =>
          !Object.is(found[i], value) && !(slack && Number.isFinite(value) && Math.abs(found[i] - value) <= slack[i]),
      );
      expect(at, `${describeCase(example)}: ${name}[${at}] is ${found[at]}, not ${data[at]}`).toBe(-1);
    }
    await scope.wait();
  } finally {
    await scope.close();
  }
}

/** A test of each kernel on seeded shapes. `CASES` and `SEED` choose more of them, or others. */
export function testRandomCases(runtimeOf, settings, afterEach = () => {}) {
  const count = Number(process.env.CASES ?? settings.length);
  test.each(Object.keys(RANDOM_CASES))("%s agrees with its definition on seeded shapes", async (name) => {
    const runtime = await runtimeOf();
    for (let seed = FIRST_SEED; seed < FIRST_SEED + count; seed++) {
      const setting = settings[seed % settings.length];
      await expectCase(runtime, RANDOM_CASES[name](generator(seed + setting.size), setting));
    }
    await afterEach(runtime);
  });
}
