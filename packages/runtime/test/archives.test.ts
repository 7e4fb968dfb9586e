import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { wholeBox } from "@millrace/base";
import { describe, expect, test } from "vitest";
import { IN_MEMORY_BYTES } from "../../formats/src/unpacked-source.js";
import { npyOf, safetensors, zip } from "../../formats/test/support/archives.js";
import { indicesOf } from "../../formats/test/support/array-files.js";
import { affine, expectValues, ints } from "./samples.js";
import { CPU, onEachDevice, open, rejection, share, temporaryFolder } from "./support.js";

const SHAPE = [30, 40];
const NUMBERS = ints(1200);
const MEMBERS = ["data", "other"].map((key) => [`${key}.npy`, npyOf("i32", SHAPE, NUMBERS)]);
const TEXT = `%%MatrixMarket matrix coordinate integer general\n1 1200 1200\n${Array.from(NUMBERS, (n) => `1 ${n + 1} ${n}\n`).join("")}`;

/** In each, the key "data" gives 0, 1, 2, … The tensor lies at an odd offset. */
const FILES = {
  "stored.npz": zip(MEMBERS),
  "deflated.npz": zip(MEMBERS, { deflate: true }),
  "model.safetensors": [0, 1]
    .map((odd) =>
      safetensors([
        ["pad", "U8", [odd], new Uint8Array(odd)],
        ["data", "I32", SHAPE, NUMBERS],
      ]),
    )
    .find((bytes) => bytes.length % 2 === 1),
  "matrix.mtx.gz": gzipSync(TEXT),
};

function written(name, content = FILES[name]) {
  const file = join(temporaryFolder(), name);
  writeFileSync(file, content);
  return file;
}

onEachDevice((newScope) => {
  test.each(Object.keys(FILES))("tasks work on the tiles of an array in %s", async (name) => {
    const scope = newScope();
    const x = scope.buffer({ file: written(name), key: "data" });
    expect(x).toMatchObject({ name: `${name}:data`, type: "i32" });
    const tiles = x.tiles(x.shape.map(() => 25));
    for (const index of indicesOf(wholeBox(tiles.grid))) scope.submit(affine, { x: tiles.at(...index) }, { plus: 1 });
    await expectValues(scope, x, (i) => i + 1);
  });
});

describe("files with keys", () => {
  const newScope = share(CPU);

  test.each(Object.keys(FILES))("saving over %s leaves its buffers their values", async (name) => {
    const [scope, file] = [newScope(), written(name)];
    const [x, unread] = [0, 1].map(() => scope.buffer({ file, key: "data" }));
    scope.submit(affine, { x }, { times: -2 });
    const saving = scope.save(x, file);
    expect(() => scope.buffer({ file, key: "data" })).toThrow(/about to be replaced/);
    await saving;
    await expectValues(scope, unread, (i) => i);
    await expectValues(scope, scope.buffer({ file }), (i) => (-2 * i) | 0);
  });

  test.each(Object.keys(FILES))("%s gives no values once it has changed", async (name) => {
    const [scope, file] = [newScope(), written(name)];
    const x = scope.buffer({ file, key: "data" });
    writeFileSync(file, Buffer.alloc(FILES[name].length + 1));
    expect((await rejection(scope.read(x))).message).toMatch(/has changed/);
  });

  test("a key must be a string that the file has", () => {
    const [scope, file] = [newScope(), written("stored.npz")];
    expect(() => scope.buffer({ file, key: 0 })).toThrow(/key must be a string/);
    expect(() => scope.buffer({ file })).toThrow(/its keys are "data", "other"/);
  });

  test.each([
    ["i16", Int16Array.of(-32_768, 5, 7)],
    ["u16", Uint16Array.of(65_535, 5, 7)],
    ["i8", Int8Array.of(-128, 5, 7)],
  ])("%s is saved and loaded as it is", async (type, data) => {
    const [scope, file] = [newScope(), join(temporaryFolder(), "x.npy")];
    await scope.save(scope.buffer({ data, type }), file);
    const loaded = scope.buffer({ file });
    expect([loaded.type, await scope.read(loaded)]).toEqual([type, data]);
  });
});

test("a member larger than the budget is read by tile, and its unpacked copy goes with its buffer", async () => {
  const [dir, rows] = [temporaryFolder(), IN_MEMORY_BYTES / 4096 + 1];
  const numbers = new Int32Array(rows * 1024).fill(7, -1);
  const file = written("large.npz", zip([["x.npy", npyOf("i32", [rows, 1024], numbers)]], { deflate: true }));
  const runtime = await open({ ...CPU, hostMemory: "1MiB", spill: { dir } });
  const unpacked = () => readdirSync(dir).filter((name) => name.includes("unpacked"));
  for (const end of [(x) => (x.dispose(), runtime.wait()), () => runtime.close()]) {
    const x = runtime.buffer({ file, key: "x" });
    expect([...(await runtime.read(x.tiles([1, 2]).at(rows - 1, 511)))]).toEqual([0, 7]);
    expect(unpacked()).toHaveLength(1);
    await end(x);
    expect(unpacked()).toEqual([]);
  }
});

test("a reshape of a file that is decoded, and is larger than the budget, is read by tile", async () => {
  const runtime = await open({ ...CPU, hostMemory: "64KiB", spill: false });
  const file = written("large.npz", zip([["data.npy", npyOf("i32", [256, 256], ints(65536))]], { deflate: true }));
  const heads = runtime.buffer({ file, key: "data" }).reshape([16, 16, 4, 64]).tiles([1, 16, 1, 64]);
  const expected = Int32Array.from({ length: 1024 }, (_, at) => (3 * 16 + (at >> 6)) * 256 + 2 * 64 + (at % 64));
  expect(await runtime.read(heads.at(3, 0, 2, 0))).toEqual(expected);
});
