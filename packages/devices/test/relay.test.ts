import { expect, test } from "vitest";
import { Relay } from "../src/webgpu/relay.js";
import { CHUNK_BYTES } from "../src/webgpu/staging.js";

const always = () => true;
const never = () => false;

/** The two ends of a download of two chunks and a byte. */
function ends() {
  const download = Relay.ofBytes(2 * CHUNK_BYTES + 1);
  return { download, upload: new Relay(download.memory) };
}

test("a chunk can go on as soon as it has arrived, whatever the others have done", async () => {
  const { download, upload } = ends();
  const last = upload.waitForChunk(2 * CHUNK_BYTES, always);
  download.markArrived(2 * CHUNK_BYTES);
  expect([await last, await upload.waitForChunk(CHUNK_BYTES, never)]).toEqual([true, false]);
});

test.for([true, false])("only the download's own outcome, %s, is the relay's", async (outcome) => {
  const { download, upload } = ends();
  for (const chunk of [0, 1, 2]) download.markArrived(chunk * CHUNK_BYTES);
  expect(await upload.waitForDownload(never)).toBe(false);
  const verdict = upload.waitForDownload(always);
  download.finish(outcome);
  expect(await verdict).toBe(outcome);
});

test("a wait ends when the download fails, or when the waiting device closes", async () => {
  const [failed, abandoned] = [ends(), ends()];
  let isOpen = true;
  const waits = [failed.upload.waitForChunk(0, always), abandoned.upload.waitForChunk(0, () => isOpen)];
  failed.download.finish(false);
  isOpen = false;
  expect(await Promise.all(waits)).toEqual([false, false]);
});
