import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { CheckpointFolder } from "../src/checkpoint-folder.js";

const calls = vi.hoisted(() => []);

// A power cut cannot be staged, so the order of the calls that guard against one is checked instead.
vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  const log = (verb, path) => calls.push(`${verb} ${basename(path)}`);
  return {
    ...real,
    rename: (from, to) => (log("move", to), real.rename(from, to)),
    rm: (path, options) => (log("delete", path), real.rm(path, options)),
    async open(path, flags) {
      const handle = await real.open(path, flags);
      return { sync: () => handle.sync().then(() => log("sync", path)), close: () => handle.close() };
    },
  };
});

test.skipIf(process.platform === "win32")("all is synced before the switch, and that before a deletion", async () => {
  const parent = mkdtempSync(join(tmpdir(), "millrace-test-"));
  onTestFinished(() => rmSync(parent, { recursive: true }));
  const folder = new CheckpointFolder(join(parent, "outer", "dir"));
  folder.prepare();
  const file = folder.newFile();
  folder.hold(file);
  writeFileSync(folder.draftPathOf(file), "value");
  await folder.commit({ buffers: [{ name: "x", ...(await folder.seal(file)) }] });
  const [syncManifest, moveManifest] = ["sync millrace-checkpoint.json", "move millrace-checkpoint.json"];
  const parents = ["sync outer", `sync ${basename(parent)}`];
  expect(calls.splice(0)).toEqual([
    `sync ${file}`,
    `move ${file}`,
    syncManifest,
    "sync dir",
    ...parents,
    moveManifest,
    "sync dir",
  ]);
  await folder.commit({ buffers: [] });
  await folder.close();
  expect(calls).toEqual([syncManifest, "sync dir", moveManifest, "sync dir", "sync dir", `delete ${file}`]);
});
