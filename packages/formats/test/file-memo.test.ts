import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

test("results that have left the memo are freed before the event loop turns", () => {
  const program = `
    import { FileMemo } from ${JSON.stringify(new URL("../dist/file-memo.js", import.meta.url).href)};
    const memo = new FileMemo(2);
    const file = (path) => ({ path, stamp: { ctimeMs: 1 }, checkUnchanged() {} });
    const before = process.memoryUsage().heapUsed;
    for (let i = 0; i < 20; i++) memo.get(file(i), () => new Array(2 ** 17).fill(0.5));
    gc();
    const mebibytes = Math.round((process.memoryUsage().heapUsed - before) / 2 ** 20);
    console.log(JSON.stringify({ mebibytes, latest: memo.get(file(19), () => []).length }));`;
  const output = execFileSync(process.execPath, ["--expose-gc", "--input-type=module", "--eval", program]);
  const { mebibytes, latest } = JSON.parse(String(output));
  expect(latest).toBe(2 ** 17);
  expect(mebibytes).toBeLessThan(5);
});
