import { describe, expect, it } from "vitest";
import { loadPtx } from "../../../../test/support/ptx/index.js";
import type { Builder } from "../../src/ir/builder.js";
import type { Address, Atomic, BoundMemory, Kernel, ScalarType, Value } from "../../src/ir/ir.js";
import { emitPtx } from "../../src/ptx/emit.js";
import { decode, encode, times } from "../oracle/runners/runner.js";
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
import { TYPES } from "./signatures.js";

const local = position("local");
const uniform: BoundMemory = { space: "uniform", name: "uniform", group: 0, binding: 1, isWritable: false, bytes: 128 };

function atomic(b: Builder, type: ScalarType, operation: Atomic["operation"], address: Address, ...operands: Value[]) {
  const to = b.register(type);
  b.emit({ kind: "atomic", to, operation, operands, address });
  return to;
}

describe.each(runners)("$name", (runner) => {
  it.each(TYPES)("carries vectors of %s through every space, under guards", async (type) => {
    const scalar = type === "bool" ? "u32" : type;
    const size = encode(scalar, [0, 0]).length / 2;
    const values = times(128 / size, (i) => (type === "bool" ? Number(i % 3 > 0) : i + 1));
    for (const [source, count] of [
      [input, 1],
      [uniform, 2],
      [input, 4],
      [uniform, 4],
    ] as const) {
      const kernel = kernelOf(
        (b) => {
          const stride = count * size;
          // The last invocation is far out of range.
          const index = b.op("select", b.op("eq", local, 3), 0xffff_ffff, local);
          let vector = b.load(type, { ...at(source, index, stride), guard: b.op("lt", index, 2) }, count);
          for (const memory of [b.memory("private", 4 * stride), b.memory("workgroup", 4 * stride)]) {
            b.store(at(memory, local, stride), vector);
            vector = b.load(type, at(memory, local, stride), count);
          }
          b.store({ ...at(output, index, stride), guard: b.op("lt", index, 3) }, vector);
        },
        { workgroupSize: [4, 1, 1], bindings: [input, uniform, output] },
      );
      const bytes = encode(scalar, values);
      const result = await run(runner, kernel, {
        input: bytes,
        uniform: bytes,
        output: encode(
          scalar,
          times(4 * count, () => 9),
        ),
      });
      expect(decode(scalar, result)).toEqual(
        times(4 * count, (i) => (i < 2 * count ? values[i] : i < 3 * count ? 0 : 9)),
      );
    }
  });

  it.each([1, 5, 96, 1024])("zeroes the memory of each workgroup of %i", async (width) => {
    const words = 333;
    const kernel = kernelOf(
      (b) => {
        const memories = [b.memory("workgroup", 4), b.memory("workgroup", 4 * words)];
        const index = b.variable(b.constant("u32", 0));
        b.if(b.op("eq", local, width - 1), () =>
          b.loop((label) => {
            for (const memory of memories) {
              const address = { ...at(memory, index, 4), guard: b.op("lt", index, memory.bytes / 4) };
              const seen = atomic(b, "u32", "exchange", address, b.constant("u32", 7));
              atomic(b, "u32", "add", at(output, position("group"), 4), b.op("add", seen, 1));
            }
            b.assign(index, b.op("add", index, 1));
            b.exitIf(b.op("eq", index, words), label);
          }),
        );
      },
      { workgroupSize: [width, 1, 1] },
    );
    expect(decode("u32", await run(runner, kernel, { output: new Uint8Array(12) }, [3]))).toEqual(
      times(3, () => 2 * words),
    );
  });

  it.each([
    ["u32", "load", 5, [], 5],
    ["i32", "store", 5, [-3], -3],
    ["u32", "exchange", 5, [3], 3],
    ["i32", "compareExchange", -5, [-5, 3], 3],
    ["u32", "compareExchange", 5, [4, 3], 5],
    ["u32", "add", 2 ** 32 - 1, [3], 2],
    ["u32", "min", 2 ** 31, [3], 3],
    ["i32", "min", -5, [3], -5],
    ["u32", "max", 3, [2 ** 31], 2 ** 31],
    ["i32", "max", -5, [3], 3],
    ["i32", "and", 6, [3], 2],
    ["u32", "or", 6, [3], 7],
    ["u32", "xor", 6, [3], 5],
    ["f64", "load", 0.1, [], 0.1],
    ["f64", "store", 0.1, [0.2], 0.2],
    ["f64", "exchange", 0.1, [0.2], 0.2],
    ["f64", "add", 0.1, [0.2], 0.1 + 0.2],
    ["f64", "min", 0.1, [-0.2], -0.2],
    ["f64", "max", 0.1, [-0.2], 0.1],
    ["f64", "min", 0.1, [NaN], NaN],
    ["f64", "max", NaN, [0.1], NaN],
  ] as const)("atomic %s %s of %d with %j", async (type, operation, before, operands, after) => {
    const kernel = kernelOf((b) => {
      const values = operands.map((operand) => b.constant(type, operand));
      const results = [output, b.memory("workgroup", CELL)].flatMap((memory) => {
        // A result that is read, one that is not, and one whose guard fails.
        return [0, 1, 2].flatMap((variant) => {
          const address = { memory, offset: 0, terms: [] };
          b.store(address, [b.constant(type, before)]);
          const old = atomic(
            b,
            type,
            operation,
            { ...address, guard: b.op("lt", b.op("add", local, variant), 2) },
            ...values,
          );
          return variant === 1 || operation === "store" ? b.load(type, address) : [old, ...b.load(type, address)];
        });
      });
      results.forEach((value, i) => b.store({ memory: output, offset: i * CELL, terms: [] }, [value]));
    });
    const inEachSpace = operation === "store" ? [after, after, before] : [before, after, after, 0, before];
    const result = await run(runner, kernel, { output: new Uint8Array(2 * inEachSpace.length * CELL) });
    expect(fromCells(result, type)).toEqual([...inEachSpace, ...inEachSpace]);
  });

  it("loses no f64 maximum among many threads", async () => {
    const kernel = kernelOf(
      (b) => {
        const value = b.convert("f64", b.op("add", b.op("mul", position("group"), 64), local));
        atomic(b, "f64", "max", at(output, b.op("and", local, 1), CELL), value);
      },
      { workgroupSize: [64, 1, 1] },
    );
    expect(fromCells(await run(runner, kernel, { output: toCells([0, 0], "f64") }, [50]), "f64")).toEqual([3198, 3199]);
  });

  it("does not wait at a barrier for invocations that have returned", async () => {
    const kernel = kernelOf(
      (b) =>
        b.block((label) => {
          const memory = b.memory("workgroup", 4 * 40);
          b.exitIf(b.op("le", 40, local), label);
          b.store(at(memory, local, 4), [local]);
          b.emit({ kind: "barrier", line: 1 });
          b.store(at(output, local, 4), b.load("u32", at(memory, b.op("sub", 39, local), 4)));
        }),
      { workgroupSize: [96, 1, 1] },
    );
    expect(decode("u32", await run(runner, kernel, { output: new Uint8Array(160) }))).toEqual(times(40, (i) => 39 - i));
  });
});

it("reaches beyond 4 GiB, and finds its place in a grid that is launched in parts", () => {
  const kernel = kernelOf((b) => {
    const length: Value = { kind: "length", type: "u32", memory: output };
    b.store(at(output, position("group", 1), 16, 2 ** 32), [position("groups", 2), length]);
  });
  const { ptx, argumentBytes, bindings } = emitPtx(kernel, { capability: 90 });
  const args = new DataView(new ArrayBuffer(argumentBytes));
  [1, 2 ** 31 + 1, 7, 0, 2 ** 31, 0].forEach((word, i) => args.setUint32(4 * i, word, true));
  args.setBigUint64(bindings[1].at, 2n ** 40n, true);
  args.setUint32(bindings[1].at + 8, 2 ** 32 - 1, true);
  const bytes = new Uint8Array(8);
  loadPtx(ptx)
    .get("main")!
    .run({ grid: [1], block: [1] }, args, (address: number) => {
      expect(address).toBe(2 ** 40 + 2 ** 35 + 2 ** 32);
      return { view: new DataView(bytes.buffer), offset: 0 };
    });
  expect(decode("u32", bytes)).toEqual([7, 2 ** 32 - 1]);
});

it.each<[Partial<Kernel>, string]>([
  [{ workgroupSize: [33, 32, 1] }, "1056 invocations in a workgroup, and CUDA allows 1024"],
  [{ workgroupSize: [1, 1, 65] }, "65 invocations along a workgroup's z axis, and CUDA allows 64"],
  [
    { memories: [{ space: "workgroup", id: 0, bytes: 49_156 }] },
    "49168 bytes of workgroup memory, and CUDA allows 49152",
  ],
  [{ memories: [{ space: "private", id: 0, bytes: 2 ** 20 }] }, "1048576 bytes of arrays in each invocation"],
  [{ bindings: [{ ...uniform, bytes: 4096 }] }, "4128 bytes of arguments, and CUDA allows 4096"],
])("refuses what no card could launch (%#)", (rest, message) => {
  const refusal = { name: "CompileError", kind: "unsupported", message: expect.stringContaining(message) };
  expect(() =>
    emitPtx(
      kernelOf(() => {}, rest),
      { capability: 90, byValue: [1] },
    ),
  ).toThrow(expect.objectContaining(refusal));
});

itAssemblesWhatRan();
