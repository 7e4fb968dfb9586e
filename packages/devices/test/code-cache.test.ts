import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CodeCache, digestOf } from "../src/wgsl/code-cache.js";

const hasModes = process.platform !== "win32";

/** `isKept` asks for a key's value, and says whether that came from the disk. */
function newCache(limits?) {
  const parent = mkdtempSync(join(tmpdir(), "millrace-test-"));
  onTestFinished(() => rmSync(parent, { recursive: true }));
  const folder = join(parent, "compiled");
  function isKept(key) {
    let isMade = false;
    const make = () => ((isMade = true), { code: key });
    expect(new CodeCache(folder, limits).get(key, make)).toEqual({ code: key });
    return !isMade;
  }
  return { folder, isKept, pathOf: (key) => join(folder, digestOf(key)) };
}

test("code is made once, and only its user can read it", () => {
  const { folder, isKept, pathOf } = newCache();
  expect(["a", "b", "a", "b"].map(isKept)).toEqual([false, false, true, true]);
  if (hasModes) expect([folder, pathOf("a")].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
});

test.for([
  ["is empty", (path) => truncateSync(path, 0)],
  ["is cut short", (path) => truncateSync(path, 70)],
  ["has been changed", (path) => writeFileSync(path, readFileSync(path, "utf8").replace('"a"', '"z"'))],
  ["holds another entry", (path, other) => copyFileSync(other, path)],
  ...(hasModes ? [["can be written by others", (path) => chmodSync(path, 0o666)]] : []),
])("an entry that %s is made again, and replaced", ([, damage]) => {
  const { isKept, pathOf } = newCache();
  ["a", "b"].forEach(isKept);
  damage(pathOf("a"), pathOf("b"));
  expect(["a", "a"].map(isKept)).toEqual([false, true]);
});

test.for([
  ["a file is in the folder's place", (folder) => writeFileSync(folder, "")],
  ["a folder is in the entry's place", (_, path) => mkdirSync(path, { recursive: true, mode: 0o700 })],
  ...(hasModes ? [["others can write to the folder", (folder) => (mkdirSync(folder), chmodSync(folder, 0o777))]] : []),
])("nothing is kept, and nothing fails, if %s", ([, spoil]) => {
  const { folder, isKept, pathOf } = newCache();
  spoil(folder, pathOf("a"));
  expect(["a", "a"].map(isKept)).toEqual([false, false]);
});

test.for([
  { bytes: 1e6, files: 2 },
  { bytes: 200, files: 100 },
])("the entry that was used longest ago goes first, under %j", (limits) => {
  const { folder, isKept, pathOf } = newCache(limits);
  for (const [time, key] of ["a", "b"].entries()) {
    isKept(key);
    utimesSync(pathOf(key), time, time);
  }
  expect(["a", "c"].map(isKept)).toEqual([true, false]);
  expect(readdirSync(folder).toSorted()).toEqual(["a", "c"].map(digestOf).toSorted());
});
