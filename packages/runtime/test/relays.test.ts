import { CHUNK_BYTES } from "@millrace/devices";
import { expect, test } from "vitest";
import { add, affine, blank, count, expectValues } from "./samples.js";
import { describeGpu, describeWebGpu, destroyGpu, GPU, listen, open, startProgram, WEBGPU } from "./support.js";

/** Two chunks and a part of a third. */
const LENGTH = (2 * CHUNK_BYTES) / Int32Array.BYTES_PER_ELEMENT + 3;
const gpus = (many, one = GPU) => ({ ...one, gpus: Array(many).fill(one.gpus[0]) });

async function exitDuringRelay({ createRuntime, bump }, { options, length }) {
  const runtime = await createRuntime({ ...options, costs: false });
  const x = runtime.buffer({ type: "u32", shape: [length] });
  await runtime.submit(bump, { x }, {}, { on: "gpu0" }).done;
  runtime.on("memory", ({ space }) => space === "gpu1" && setImmediate(() => process.exit(7)));
  await runtime.submit(bump, { x }, {}, { on: "gpu1" }).done;
}

describeWebGpu("a large value that WebGPU relays", () => {
  test("is sent on before all of it is on the host, and serves several readers with one download", async () => {
    const runtime = await open(gpus(3, WEBGPU));
    const x = blank(runtime, LENGTH);
    await runtime.submit(count, { x }, {}, { on: "gpu0" }).done;
    const transfers = listen(runtime, "transfer");
    const sums = ["gpu1", "gpu2"].map((on) => {
      const sum = blank(runtime, LENGTH);
      runtime.submit(add, { a: x, b: x, sum }, {}, { on });
      return sum;
    });
    // A reader takes its GPU's memory when its upload is ordered.
    const heard = [];
    runtime.on("memory", ({ space }) => heard.push(space));
    runtime.on("transfer", () => heard.push("arrived"));
    await runtime.wait();
    const [download, ...uploads] = transfers;
    expect([download.from, ...uploads.map(({ to }) => to).toSorted()]).toEqual(["gpu0", "gpu1", "gpu2"]);
    expect(heard.slice(0, heard.indexOf("arrived"))).toEqual(expect.arrayContaining(["gpu1", "gpu2"]));
    for (const sum of sums) await expectValues(runtime, sum, (i) => 2 * i);
  });
});

describeGpu("a large value on its way between GPUs", () => {
  test("stays exact while two of them cross, again and again", async () => {
    const runtime = await open(gpus(2));
    const xs = [blank(runtime, LENGTH), blank(runtime, LENGTH)];
    for (const [start, x] of xs.entries()) runtime.submit(count, { x }, { start }, { on: `gpu${start}` });
    for (let round = 1; round <= 4; round++) {
      for (const [at, x] of xs.entries())
        runtime.submit(affine, { x }, { times: 2, plus: 1 }, { on: `gpu${(at + round) % 2}` });
    }
    for (const [start, x] of xs.entries()) await expectValues(runtime, x, (i) => 16 * (start + i) + 15);
  });

  test.for(["gpu0", "gpu1"])("is whole or an error if %s is lost, and the other goes on", async (victim) => {
    const runtime = await open(gpus(2));
    const x = blank(runtime, LENGTH);
    await runtime.submit(count, { x }, {}, { on: "gpu0" }).done;
    const lost = new Promise((resolve) => runtime.on("deviceLost", resolve));
    const stop = runtime.on("memory", ({ space }) => space === "gpu1" && (stop(), destroyGpu(runtime, victim)));
    runtime.submit(affine, { x }, { plus: 1 }, { on: "gpu1" });
    const outcome = await runtime.read(x).then(
      (values) => values.every((value, i) => value === i + 1),
      ({ cause }) => cause.code,
    );
    expect([true, "DEVICE_LOST"]).toContain(outcome);
    await lost;
    runtime.submit(count, { x }, { start: 5 });
    await expectValues(runtime, x, (i) => i + 5);
  });

  test("does not keep the process from exiting", async () => {
    expect(await startProgram(exitDuringRelay, { options: gpus(2), length: 2 * LENGTH }).ended).toMatchObject({
      status: 7,
      stdout: "",
    });
  });
});
