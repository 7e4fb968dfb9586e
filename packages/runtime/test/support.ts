import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime, defineKernel } from "@millrace/library";
import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { describeGpu, describeWebGpu, fastGpu, fastWebGpu, isOnModel } from "../../../test/support/gpu.js";
import { engineOf } from "../src/api/runtime.js";
import { blank, sharedInts, slot } from "./samples.js";

export * from "./samples.js";
export { describeGpu, describeWebGpu, fastGpu, isOnModel };

export const CPU = { gpus: "none", workers: 2 };
export const GPU = { gpus: [fastGpu], workers: 0 };
export const WEBGPU = { gpuApi: "webgpu", gpus: [fastWebGpu], workers: 0 };
export const BOTH = { gpus: [fastGpu], workers: 2 };

/** A runtime that is closed when the test ends. */
export async function open(options) {
  const runtime = await createRuntime({ costs: false, ...options });
  onTestFinished(() => runtime.close());
  return runtime;
}

/** One runtime for the enclosing `describe`. The function returned gives a test a scope of its own. */
export function share(options) {
  let runtime;
  beforeAll(async () => void (runtime = await createRuntime({ costs: false, ...options })));
  afterAll(() => runtime.close());
  return () => {
    const scope = runtime.scope();
    onTestFinished(() => scope.close());
    return scope;
  };
}

/** Runs the same tests on CPU workers alone and on a GPU alone. */
export function onEachDevice(tests, options = {}) {
  describe("on CPU workers", () => tests(share({ ...CPU, ...options }), "cpu"));
  describeGpu("on a GPU", () => tests(share({ ...GPU, ...options }), "gpu0"));
}

/** Destroys one of a runtime's GPU devices, so that a test can see what follows the loss of a GPU. */
export function destroyGpu(runtime, id) {
  engineOf(runtime)
    .hardware.executors.find(({ label }) => label.id === id)
    .destroyDevice();
}

export const statsOf = (runtime, id) => runtime.stats().devices.find((device) => device.id === id);

export const rejection = (promise) =>
  promise.then(
    () => expect.unreachable("it should have rejected"),
    (error) => error,
  );

export function listen(runtime, event) {
  const heard = [];
  runtime.on(event, (payload) => heard.push(payload));
  return heard;
}

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "millrace-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const [IS_OPEN, ARRIVALS] = [0, 1];

/** Holds CPU tasks in their bodies until it is opened, as it is at the end of the test at the latest. */
export class Gate {
  #words = sharedInts(2);

  constructor(private readonly scope) {
    this.buffer = scope.buffer({ data: this.#words, borrow: true, name: "gate" });
    onTestFinished(() => this.open());
  }

  /** Submits a task that has `x` with this access, and adds 1 to it if it may. */
  hold(x = blank(this.scope, 1), access = "readwrite", options?) {
    const kernel = defineKernel({
      name: "hold",
      buffers: { gate: slot("read"), held: slot(access) },
      params: { step: "i32" },
      cpu: ({ gate, held }, { step }) => {
        Atomics.add(gate, 1, 1);
        Atomics.notify(gate, 1);
        Atomics.wait(gate, 0, 0);
        if (step) held.forEach((value, i) => (held[i] = value + step));
      },
    });
    return this.scope.submit(kernel, { gate: this.buffer, held: x }, { step: access === "read" ? 0 : 1 }, options);
  }

  get arrivals() {
    return Atomics.load(this.#words, ARRIVALS);
  }

  /** Resolves once this many tasks are inside their bodies. */
  async reached(arrivals = 1) {
    for (let seen; (seen = this.arrivals) < arrivals;) await Atomics.waitAsync(this.#words, ARRIVALS, seen).value;
  }

  open() {
    Atomics.store(this.#words, IS_OPEN, 1);
    Atomics.notify(this.#words, IS_OPEN);
  }
}

const LIBRARY = new URL("../../library/dist/index.js", import.meta.url);

const PRELUDE = `import * as millrace from "${LIBRARY}";
const bump = millrace.defineKernel({
  name: "bump",
  buffers: { x: { access: "readwrite", type: "u32" } },
  cpu: ({ x }) => { for (let i = 0; i < x.length; i++) x[i]++; },
  gpu: { each: "x", wgsl: "x[i]++;" },
});`;

/**
 * Starts a process that calls `main(library, input)`, where the library also has a kernel, `bump`, that adds 1. Like a
 * kernel's body, `main` must be self-contained.
 */
export function startProgram(main, input = {}, { env = {}, flags = [] } = {}) {
  const file = join(temporaryFolder(), "program.mjs");
  writeFileSync(file, `${PRELUDE}\nawait (${main})({ ...millrace, bump }, ${JSON.stringify(input)});`);
  const child = spawn(process.execPath, [...flags, file], { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (output[name] += text));
  const ended = once(child, "close").then(([status, signal]) => ({ status, signal, ...output }));
  return { child, ended, spoke: Promise.race([once(child.stdout, "data"), ended]) };
}

/** Runs such a program to its end, and gives the JSON that it printed. */
export async function resultOf(...program) {
  const { status, stdout, stderr } = await startProgram(...program).ended;
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}
