import { describe, expect, it } from "vitest";
import { addToOdd, fma } from "../../../../test/support/ptx/arithmetic.js";
import { constant, evaluate, isFloat } from "../../src/ir/evaluate.js";
import { edgeRows } from "./edges.js";
import { apply, CELL, fromCells, itAssemblesWhatRan, kernelOf, output, run, runners } from "./run.js";
import { EXACT, nameOf, type Signature } from "./signatures.js";

function rowsFor({ operation, from, to }: Signature) {
  const divides = (operation === "div" || operation === "rem") && !isFloat(to);
  return edgeRows(from).filter(([a, b]) => {
    // The bits of a NaN are left open.
    if (["bitcast", "lowWord", "highWord"].includes(operation)) return !Number.isNaN(a);
    return !divides || !(b === 0 || (a === -(2 ** 31) && b === -1));
  });
}

function expected({ operation, from, to }: Signature, row: number[]) {
  const [a, b, c] = row;
  // `evaluate` rounds twice, as it may. The card rounds once.
  if (operation === "fma") return constant(to, to === "f64" ? fma(a, b, c) : addToOdd(a * b, c)).value;
  return evaluate(
    operation,
    to,
    row.map((value, i) => constant(from[i], value)),
  ).value;
}

function wrongRows(signature: Signature, rows: number[][], results: number[]) {
  const all = rows.map((row, i) => ({ row, result: results[i], expected: expected(signature, row) }));
  return all.filter((one) => !Object.is(one.result, one.expected)).slice(0, 5);
}

describe.each(runners)("$name", (runner) => {
  it.each(EXACT.map((signature) => [nameOf(signature), signature] as const))("%s", async (_, signature) => {
    const rows = rowsFor(signature);
    expect(wrongRows(signature, rows, await apply(runner, signature, rows))).toEqual([]);
  });

  it("takes a constant as any operand", async () => {
    const cases = EXACT.map((signature) => ({ signature, row: rowsFor(signature).at(-1)! }));
    const kernel = kernelOf((b) => {
      cases.forEach(({ signature: { operation, from, to }, row }, index) => {
        const result = b.register(to);
        b.emit({ kind: "assign", to: result, operation, operands: row.map((value, i) => constant(from[i], value)) });
        b.store({ memory: output, offset: index * CELL, terms: [] }, [result]);
      });
    });
    const bytes = await run(runner, kernel, { output: new Uint8Array(cases.length * CELL) });
    const wrong = cases.flatMap(({ signature, row }, index) => {
      const results = fromCells(bytes.subarray(index * CELL, (index + 1) * CELL), signature.to);
      return wrongRows(signature, [row], results).map((one) => ({ name: nameOf(signature), ...one }));
    });
    expect(wrong).toEqual([]);
  });
});

itAssemblesWhatRan();
