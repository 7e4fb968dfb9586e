// Runs one scenario of cpu-product.test.ts, in a process that has not loaded a BLAS before.
import { readdirSync, readFileSync } from "node:fs";
import { loadKoffi } from "@millrace/devices/native";
import { createRuntime } from "@millrace/runtime";
import { matmul, systemBlas } from "../dist/index.js";
import { multiply } from "../dist/cpu/product.js";
import { View } from "../dist/cpu/view.js";

const SIDE = 256;
const ones = () => View.of(new Float32Array(SIDE * SIDE).fill(1), [SIDE, SIDE]);
const countThreads = () => readdirSync("/proc/self/task").length;
const processors = () => /Cpus_allowed:.*/.exec(readFileSync("/proc/self/status", "utf8"))[0];

async function product(runtime, side, tile, options) {
  const [a, b, c] = [2, 3, 0].map((fill) => runtime.buffer({ type: "f32", shape: [side, side], fill }));
  await runtime.submit(matmul, { a, b, c }, { tile }, options).done;
  return (await runtime.read(c)).every((value) => value === 6 * side) ? "right" : "wrong";
}

async function withWorkers(workers, body) {
  const runtime = await createRuntime({ gpus: "none", workers, costs: false });
  return body(runtime).finally(() => runtime.close());
}

const coreName = () => loadKoffi().load(systemBlas()).func("str openblas_get_corename()")();

const SCENARIOS = {
  core: coreName,
  unknownProcessor() {
    // Only OpenBLAS still sees the variable, so the choice seems to be its own.
    process.env = { ...process.env, OPENBLAS_CORETYPE: "" };
    return coreName();
  },
  threads() {
    const [threads, allowed] = [countThreads(), processors()];
    multiply(ones(), ones(), ones());
    return `${countThreads() - threads} more threads, ${processors() === allowed ? "same" : "other"} processors`;
  },
  async timeout() {
    const first = await withWorkers(3, async (runtime) => {
      await product(runtime, 2 * SIDE, SIDE / 2);
      const code = await product(runtime, 4096, 4096, { timeout: 30 }).catch((error) => error.code);
      return `${code}, then ${await product(runtime, 2 * SIDE, SIDE / 2)}`;
    });
    // The library has been unloaded with the last worker.
    return `${first}, ${await withWorkers(1, (runtime) => product(runtime, SIDE, SIDE))}`;
  },
  product: () => withWorkers(1, (runtime) => product(runtime, 16, 16).catch((error) => error.message)),
};

console.log(await SCENARIOS[process.argv[2]]());
