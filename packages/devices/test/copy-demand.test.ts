import { expect, test } from "vitest";
import { CopyDemand, PERIOD_MS } from "../src/copy/copy-demand.js";
import { PIECE_BYTES } from "../src/copy/move-bytes.js";

test("transfers claim a copy thread for each piece of the largest in this period or the last", () => {
  const demand = new CopyDemand();
  const after = (pieces, periods) => {
    demand.note(pieces * PIECE_BYTES, periods * PERIOD_MS);
    return demand.threadsAt(periods * PERIOD_MS);
  };
  expect([after(0.1, 0), after(4, 0.1), after(64, 0.2), after(4, 0.8)]).toEqual([0, 4, 64, 64]);
  expect([after(60, 1.9), after(4, 2.1), after(0.1, 3.1), after(0.1, 4.1)]).toEqual([64, 60, 4, 0]);
  expect([after(8, 4.5), demand.threadsAt(25 * PERIOD_MS)]).toEqual([8, 0]);
});

test("a question about a moment ago does not wipe the demand", () => {
  const demand = new CopyDemand();
  demand.note(8 * PIECE_BYTES, 1.01 * PERIOD_MS);
  expect([demand.threadsAt(0.99 * PERIOD_MS), demand.threadsAt(1.02 * PERIOD_MS)]).toEqual([8, 8]);
});
