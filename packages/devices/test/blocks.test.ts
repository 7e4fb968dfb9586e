import { expect, test } from "vitest";
import { Blocks } from "../src/webgpu/blocks.js";

/** Asks for a block on a GPU that runs out of memory on its first `refusals` allocations. */
async function allocate(refusals) {
  const log = [];
  let made = 0;
  const device = {
    pushErrorScope() {},
    createBuffer: () => ({ attempt: ++made }),
    popErrorScope: async () => (made <= refusals ? { message: "out of memory" } : null),
    queue: { onSubmittedWorkDone: async () => log.push(`drained after attempt ${made}`) },
  };
  const gpu = { device, track() {}, submit: () => log.push("submitted"), reply: (reply) => log.push(reply) };
  const block = new Blocks(gpu).get(7, 1024);
  await block.pending;
  return { attempt: block.buffer.attempt, isInvalid: block.isInvalid, log };
}

const RECLAIMING = ["submitted", "drained after attempt 1"];

test("a block that the system grants does not wait for the device", async () => {
  expect(await allocate(0)).toEqual({ attempt: 1, isInvalid: false, log: [] });
});

test("a refused block is tried again once destroyed memory has come back", async () => {
  expect(await allocate(1)).toEqual({ attempt: 2, isInvalid: false, log: RECLAIMING });
});

test("a block that is refused twice is invalid, and the runtime is told", async () => {
  expect(await allocate(2)).toEqual({ attempt: 2, isInvalid: true, log: [...RECLAIMING, { type: "refused", id: 7 }] });
});
