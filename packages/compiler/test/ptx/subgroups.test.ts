import { describe, expect, it } from "vitest";
import type { Builder } from "../../src/ir/builder.js";
import { constant, evaluate } from "../../src/ir/evaluate.js";
import type { Kernel, ScalarType, Subgroup, Value } from "../../src/ir/ir.js";
import { decode, times } from "../oracle/runners/runner.js";
import {
  at,
  CELL,
  fromCells,
  input,
  itAssemblesWhatRan,
  kernelOf,
  output,
  position,
  run,
  runners,
  toCells,
} from "./run.js";
import { NUMBERS, TYPES } from "./signatures.js";

type Combine = NonNullable<Subgroup["combine"]>;

/** Two whole subgroups, and one of 11. */
const SIZE = 75;
const workgroupSize: Kernel["workgroupSize"] = [5, 5, 3];

function indexOf(b: Builder) {
  const row = b.op("add", position("local", 1), b.op("mul", position("local", 2), 5));
  return b.op("add", position("local"), b.op("mul", row, 5));
}

function subgroup(b: Builder, operation: Subgroup["operation"], operands: Value[], combine?: Combine) {
  const to = b.register(operation === "ballot" ? "u32" : operands[0].type);
  b.emit({ kind: "subgroup", to, operation, combine, operands, line: 1 });
  return to;
}

/** The active invocations in the subgroup of invocation `i`. */
function peersOf(i: number, isActive: (i: number) => boolean) {
  return times(SIZE, (j) => j).filter((j) => j >> 5 === i >> 5 && isActive(j));
}

/** Each has a mask of the bits of its index that must not all be clear. */
const DIVERGENCES = [
  { name: "whole subgroups", bits: 64 | 32, allowsDivergentSubgroups: false },
  { name: "lanes", bits: 5, allowsDivergentSubgroups: true },
];

describe.each(runners)("$name", (runner) => {
  describe.each(DIVERGENCES)("where $name diverge", ({ bits, allowsDivergentSubgroups }) => {
    const isActive = (i: number) => (i & bits) !== 0;

    /** Gives the results of the active invocations: for each result that `write` returns, a list. */
    async function resultsOf(
      type: ScalarType,
      values: number[],
      write: (b: Builder, value: Value, index: Value) => Value[],
    ) {
      let types: ScalarType[] = [];
      const kernel = kernelOf(
        (b) => {
          const index = indexOf(b);
          b.if(b.op("ne", b.op("and", index, bits), 0), () => {
            const results = write(b, b.load(type, at(input, index, CELL))[0], index);
            results.forEach((result, k) => b.store(at(output, index, CELL, k * SIZE * CELL), [result]));
            types = results.map((result) => result.type);
          });
        },
        { workgroupSize, allowsDivergentSubgroups },
      );
      const bytes = await run(runner, kernel, {
        input: toCells(values, type),
        output: new Uint8Array(types.length * SIZE * CELL),
      });
      return types.map((of, k) =>
        fromCells(bytes.subarray(k * SIZE * CELL), of).filter((_, i) => i < SIZE && isActive(i)),
      );
    }

    const forActive = (value: (i: number) => number) =>
      times(SIZE, (i) => i)
        .filter(isActive)
        .map(value);

    it.each(NUMBERS)("reduces and scans %s", async (type) => {
      // Sums and products of these are exact in any order.
      const values = times(SIZE, (i) => constant(type, [1, -1, 2, 1, -2, 1, 1][i % 7]).value);
      const combines: Combine[] = [
        "add",
        "mul",
        "min",
        "max",
        ...(type[0] === "f" ? [] : (["and", "or", "xor"] as const)),
      ];
      const cases = [
        ...combines.map((combine) => ["reduce", combine] as const),
        ...(["inclusiveScan", "exclusiveScan"] as const).flatMap((scan) => [
          [scan, "add"] as const,
          [scan, "mul"] as const,
        ]),
      ];
      const results = await resultsOf(type, values, (b, x) =>
        cases.map(([operation, combine]) => subgroup(b, operation, [x], combine)),
      );
      cases.forEach(([operation, combine], k) => {
        const expected = forActive((i) => {
          const end = { reduce: SIZE, inclusiveScan: i + 1, exclusiveScan: i }[operation];
          const terms = peersOf(i, isActive).flatMap((j) => (j < end ? constant(type, values[j]) : []));
          return terms.length === 0
            ? Number(combine === "mul")
            : terms.reduce((x, y) => evaluate(combine, type, [x, y])).value;
        });
        // Adding zero drops the sign of a zero, which is left open.
        expect(
          results[k].map((x) => x + 0),
          `${operation} ${combine}`,
        ).toEqual(expected);
      });
    });

    it.each(TYPES)("shuffles %s, and votes", async (type) => {
      const values = times(SIZE, (i) => constant(type, i % 3 === 0 ? 0 : i + 0.1).value);
      const results = await resultsOf(type, values, (b, x, index) => [
        subgroup(b, "shuffle", [x, b.op("or", index, 1024 + 1)]),
        subgroup(b, "ballot", [b.convert("bool", x)]),
      ]);
      // The last invocation asks for a lane that does not exist.
      const sources = forActive((i) => i | 1).filter((i) => i < SIZE);
      expect(results[0].slice(0, sources.length)).toEqual(sources.map((i) => values[i]));
      const ballotOf = (i: number) => peersOf(i, isActive).reduce((all, j) => all + (values[j] ? 2 ** (j % 32) : 0), 0);
      expect(results[1]).toEqual(forActive(ballotOf));
    });
  });

  it("brings lanes together again after they break, continue and branch, and goes on without those that return", async () => {
    const kernel = kernelOf(
      (b) => {
        const index = indexOf(b);
        const has = (divisor: number, value = index) => b.op("eq", b.op("rem", value, divisor), 0);
        const round = b.variable(b.constant("u32", 0));
        const count = (place: number) => {
          const address = at(output, index, 16, 4 * place);
          b.store(address, [
            b.op("add", b.load("u32", address)[0], subgroup(b, "reduce", [b.constant("u32", 1)], "add")),
          ]);
        };
        b.block((returned) => {
          b.loop((broken) => {
            b.assign(round, b.op("add", round, 1));
            b.exitIf(b.op("lt", b.op("rem", index, 5), round), broken);
            b.block((continued) => {
              b.exitIf(has(3, b.op("add", index, round)), continued);
              b.if(
                has(2),
                () => count(0),
                () => count(1),
              );
            });
            count(2);
            b.exitIf(has(7), returned);
          });
          count(3);
        });
      },
      { workgroupSize, allowsDivergentSubgroups: true },
    );
    const isIn = (i: number, round: number) => round <= i % 5 && (round === 1 || i % 7 !== 0);
    const reaches = [
      (i: number, round: number) => isIn(i, round) && (i + round) % 3 !== 0 && i % 2 === 0,
      (i: number, round: number) => isIn(i, round) && (i + round) % 3 !== 0 && i % 2 === 1,
      isIn,
      (i: number, round: number) => round === 1 && (i % 7 !== 0 || i % 5 === 0),
    ];
    const expected = times(SIZE, (i) =>
      reaches.map((does) =>
        [1, 2, 3, 4].reduce((sum, round) => sum + (does(i, round) ? peersOf(i, (j) => does(j, round)).length : 0), 0),
      ),
    );
    expect(decode("u32", await run(runner, kernel, { output: new Uint8Array(16 * SIZE) }))).toEqual(expected.flat());
  });
});

itAssemblesWhatRan();
