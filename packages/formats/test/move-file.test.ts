import { mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { rename } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { DraftFolder } from "../src/draft-folder.js";
import { moveFileSync } from "../src/move-file.js";

vi.mock("node:fs", async (load) => {
  const fs = await load();
  return { ...fs, renameSync: vi.fn(fs.renameSync) };
});
vi.mock("node:fs/promises", async (load) => {
  const fs = await load();
  return { ...fs, rename: vi.fn(fs.rename) };
});

const failure = (code) => Object.assign(new Error(code), { code });
const pretend = (platform) => vi.spyOn(process, "platform", "get").mockReturnValue(platform);

let folder, drafts, target;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "millrace-"));
  drafts = new DraftFolder(folder);
  writeFileSync(drafts.pathOf("a.npy"), "new");
  writeFileSync((target = join(folder, "a.npy")), "old");
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.resetAllMocks();
  drafts.remove();
  rmSync(folder, { recursive: true });
});

test.each(["EPERM", "EACCES", "EBUSY"])("on Windows a draft is published once %s has passed", async (code) => {
  pretend("win32");
  rename.mockRejectedValueOnce(failure(code));
  expect(await drafts.publish("a.npy")).toBeUndefined();
  drafts.remove();
  expect([readdirSync(folder), readFileSync(target, "utf8")]).toEqual([["a.npy"], "new"]);
});

test.each([
  ["linux", "EPERM"],
  ["win32", "ENOSPC"],
])("on %s, %s is final, and the draft is kept", async (platform, code) => {
  pretend(platform);
  rename.mockRejectedValueOnce(failure(code));
  const { cause, keptAs } = await drafts.publish("a.npy");
  expect([cause.code, readFileSync(keptAs, "utf8"), readFileSync(target, "utf8")]).toEqual([code, "new", "old"]);
});

test("a target that stays locked is given up, and the draft is kept", async () => {
  pretend("win32");
  let now = Date.now();
  vi.spyOn(Date, "now").mockImplementation(() => (now += 2000));
  rename.mockImplementation(async (from, to) => {
    if (to === target) throw failure("EPERM");
    renameSync(from, to);
  });
  const { cause, keptAs } = await drafts.publish("a.npy");
  expect([cause.code, readFileSync(keptAs, "utf8"), readFileSync(target, "utf8")]).toEqual(["EPERM", "new", "old"]);
});

test("a blocking move tries again too", () => {
  pretend("win32");
  vi.spyOn(Date, "now").mockReturnValue(0);
  renameSync.mockImplementationOnce(() => {
    throw failure("EBUSY");
  });
  moveFileSync(drafts.pathOf("a.npy"), target);
  expect(readFileSync(target, "utf8")).toBe("new");
});
