import { describe, expect, test } from "vitest";
import { BOTH, CPU, describeGpu, startProgram } from "./support.js";

async function workAndEnd({ createRuntime, defineKernel }, { options, ending }) {
  const runtime = await createRuntime({ ...options, costs: false });
  const churn = defineKernel({
    name: "churn",
    buffers: { x: { access: "readwrite", type: "u32" } },
    cpu: ({ x }) => x.forEach((_, i) => x[i]++),
    gpu: { each: "x", wgsl: "var v = x[i]; for (var n = 0u; n < 200u; n++) { v = v * v + n; } x[i] = v;" },
  });
  const isAbrupt = ["throw", "exit", "interrupt"].includes(ending);
  const chains = runtime.devices.map(({ id }) => {
    const x = runtime.buffer(new Uint32Array(2 ** 16));
    return Array.from({ length: isAbrupt ? 20_000 : 5 }, () => runtime.submit(churn, { x }, {}, { on: id }));
  });
  // Nothing below awaits the last tasks: the runtime itself must keep the process alive for them.
  void Promise.all(chains.map((chain) => chain.at(-1).done)).then(() => console.log("finished"));
  await Promise.all(chains.map(([first]) => first.done));
  console.log("running");
  if (ending === "close") await runtime.close();
  if (ending === "throw")
    setImmediate(() => {
      throw new Error("unhandled");
    });
  if (ending === "exit") process.exit(7);
  if (ending === "interrupt") setInterval(() => {}, 1000);
}

function exitTests(options) {
  test.for([
    ["after close", "close", { status: 0, stdout: "running\nfinished\n" }],
    ["without close, once its work is done", "return", { status: 0, stdout: "running\nfinished\n" }],
    [
      "on an uncaught exception",
      "throw",
      { status: 1, stdout: "running\n", stderr: expect.stringContaining("unhandled") },
    ],
    ["on process.exit during a kernel", "exit", { status: 7, stdout: "running\n" }],
    ["on Ctrl-C", "interrupt", { signal: "SIGINT", stdout: "running\n" }],
  ])("the process exits %s", async ([, ending, expected]) => {
    const { child, spoke, ended } = startProgram(workAndEnd, { options, ending });
    if (ending === "interrupt") await spoke.then(() => child.kill("SIGINT"));
    const result = await ended;
    // The two lines may come in either order.
    result.stdout = result.stdout
      .split(/(?<=\n)/)
      .toSorted()
      .toReversed()
      .join("");
    expect(result).toMatchObject({ signal: null, ...expected });
  });
}

describe("with CPU workers", () => exitTests({ ...CPU, workers: 1 }));
describeGpu("with a GPU", () => exitTests({ ...BOTH, workers: 1 }));

test("what a kernel prints reaches the terminal, even just before the end", async () => {
  const { stdout, stderr } = await startProgram(async ({ createRuntime, defineKernel }) => {
    const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
    const talk = defineKernel({
      name: "talk",
      buffers: {},
      params: { n: "i32" },
      cpu: (_, { n }) => (n < 3 ? console.log(`line ${n}`) : console.error("the end")),
    });
    for (let n = 0; n < 4; n++) runtime.submit(talk, {}, { n });
    await runtime.close();
  }).ended;
  expect([stdout, stderr]).toEqual(["line 0\nline 1\nline 2\n", "the end\n"]);
});
