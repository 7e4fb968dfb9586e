import { expect, test } from "vitest";
import { CopyDemand } from "../src/core/copy-demand.js";

const MiB = 2 ** 20;

test("transfers claim a copy thread for each MiB of the largest recent one", () => {
  const demand = new CopyDemand();
  const after = (bytes, now) => {
    demand.note(bytes, now);
    return demand.threadsAt(now);
  };
  expect([after(1000, 0), after(4 * MiB, 1), after(64 * MiB, 2), after(4 * MiB, 15)]).toEqual([0, 4, 64, 64]);
  expect([after(60 * MiB, 39), after(4 * MiB, 41), after(1000, 61), after(1000, 81)]).toEqual([64, 60, 4, 0]);
  expect([after(8 * MiB, 90), demand.threadsAt(500)]).toEqual([8, 0]);
});
