import fc from "fast-check";
import { expect, test } from "vitest";
import { Queue } from "../src/queue.js";

test("a queue behaves as an array does, through long and short bursts", () => {
  const burst = fc.tuple(fc.constantFrom("push", "push", "shift", "pop"), fc.oneof(fc.nat(3), fc.nat(3000)));
  const property = fc.property(fc.array(burst, { maxLength: 12 }), (bursts) => {
    const [queue, model] = [new Queue(), []];
    let serial = 0;
    for (const [call, count] of bursts) {
      const items = Array.from({ length: count }, () => serial++);
      const [ours, theirs] = [queue, model].map((each) => items.map((item) => each[call](item)));
      if (call !== "push") expect(ours).toEqual(theirs);
      expect([queue.length, queue.first, queue.at(1)]).toEqual([model.length, model[0], model[1]]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
