import { expect, test } from "vitest";
import { CHUNK_BYTES, Staging } from "../src/webgpu/staging.js";

/** A GPU on a made-up clock. A copy takes 1 ms from its submission, and the submitting thread is held up meanwhile. */
async function rateAfterUploads(sizes, heldUpMs) {
  let [time, copiedAt] = [0, 0];
  const buffer = { unmap() {}, mapAsync: async () => void (time = Math.max(time, copiedAt)) };
  const gpu = {
    now: () => time,
    device: { createBuffer: () => buffer },
    submit() {
      copiedAt = time + 1;
      time += heldUpMs;
    },
  };
  const staging = new Staging(gpu, "upload", () => {});
  for (const bytes of sizes) await staging.lease(bytes, async (leased) => staging.send(leased, {}, 0, bytes));
  return staging.fastestUpload;
}

test.each([0, 0.75])("the upload rate is the GPU's when the thread is held up for %d ms", async (heldUpMs) => {
  expect(await rateAfterUploads([CHUNK_BYTES, CHUNK_BYTES], heldUpMs)).toBe(CHUNK_BYTES);
});

test("part of a chunk says nothing of the upload rate", async () => {
  expect(await rateAfterUploads([CHUNK_BYTES - 4], 0)).toBe(0);
});
