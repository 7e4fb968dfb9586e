import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateRawSync } from "node:zlib";
import { wholeBox } from "@millrace/base";
import { describe, expect, test } from "vitest";
import { EXPANSION_BYTES } from "../src/inflate.js";
import { npyHeader } from "../src/npy-header.js";
import { openArrayFile } from "../src/open-array-file.js";
import { IN_MEMORY_BYTES } from "../src/unpacked-source.js";
import { npyOf, zip } from "./support/archives.js";
import { expectRefusal, folder, fuzz, indicesOf, load, readBox, save } from "./support/array-files.js";

const VALUES = [1, 2, 3, 4, 5, 6];
const X = npyOf("f32", [2, 3], Float32Array.from(VALUES));
const MEMBERS = [
  ["x.npy", X],
  ["/läyer/../0.npy", npyOf("i16", [], Int16Array.of(-7))],
  ["none.npy", npyOf("u8", [0, 2], Uint8Array.of())],
];
const KINDS = [{}, { deflate: true }, { zip64: true }, { deflate: true, zip64: true }];

describe("reading .npz", () => {
  test.each(KINDS)("%j", async (kind) => {
    const archive = zip(MEMBERS, kind);
    expect(await load(archive, undefined, "x")).toEqual({ type: "f32", shape: [2, 3], values: VALUES });
    expect(await load(archive, "u16", "x.npy")).toEqual({ type: "u16", shape: [2, 3], values: VALUES });
    expect(await load(archive, undefined, "/läyer/../0")).toEqual({ type: "i16", shape: [], values: [-7] });
    expect(await load(archive, undefined, "none")).toEqual({ type: "u8", shape: [0, 2], values: [] });
    const column = { start: [0, 1], shape: [2, 1] };
    expect(await readBox(openArrayFile(save(archive), undefined, "x"), column)).toEqual([2, 5]);
  });

  test("a file that is written again at once is not mistaken for the old one", async () => {
    const path = save("");
    for (const key of "abcdefgh") {
      writeFileSync(path, zip([[`${key}.npy`, X]]));
      expect(openArrayFile(path, undefined, key).shape).toEqual([2, 3]);
    }
  });
});

describe("a member too large to keep in memory", () => {
  const shape = [1025, IN_MEMORY_BYTES / 4096];
  const numbers = new Uint32Array(shape[0] * shape[1]);
  const corner = { start: [1022, shape[1] - 2], shape: [3, 2] };
  const expected = indicesOf(corner).map(([row, column]) => (numbers[row * shape[1] + column] = row * 10_000 + column));
  const large = npyOf("u32", shape, numbers);
  const archive = (overrides, kind) => save(zip([MEMBERS[0], ["large.npy", large, overrides]], kind));

  test("is read in place if it is stored, and verify compares its checksum", async () => {
    const path = archive({ checksum: 1 }, {});
    const file = openArrayFile(path, undefined, "large");
    expect(file.rawOffset).toBeGreaterThan(X.length);
    expect(await readBox(file, corner)).toEqual(expected);
    expect(await readBox(openArrayFile(path, "f64", "large"), corner)).toEqual(expected);
    await expect(file.verify()).rejects.toThrow(/array "large": .* checksum/);
    await openArrayFile(archive({}, {}), undefined, "large").verify();
  });

  test("is unpacked on the first read, again only if its copy is lost, and leaves nothing behind", async () => {
    const scratch = mkdtempSync(join(folder, "scratch-"));
    const file = openArrayFile(archive({}, { deflate: true }), undefined, "large", scratch);
    expect(readdirSync(scratch)).toEqual([]);
    expect(await Promise.all([readBox(file, corner), readBox(file, corner)])).toEqual([expected, expected]);
    expect(await readBox(file, wholeBox([1, 2]))).toEqual([0, 0]);
    expect(readdirSync(scratch)).toHaveLength(1);
    rmSync(scratch, { recursive: true });
    expect(await readBox(file, corner)).toEqual(expected);
    file.release();
    expect(readdirSync(scratch)).toEqual([]);
    await file.verify();
    expect(readdirSync(scratch)).toEqual([]);
  });

  test("gives no value if it is deflated and damaged", async () => {
    const scratch = mkdtempSync(join(folder, "scratch-"));
    const file = openArrayFile(archive({ checksum: 1 }, { deflate: true }), undefined, "large", scratch);
    for (const box of [wholeBox([1, 1]), corner]) await expect(readBox(file, box)).rejects.toThrow(/checksum/);
    expect(readdirSync(scratch)).toEqual([]);
  });

  test("names a scratch folder that cannot be written", async () => {
    const file = openArrayFile(archive({}, { deflate: true }), undefined, "large", save("a file"));
    await expect(readBox(file, corner)).rejects.toMatchObject({
      code: "IO_FAILED",
      message: expect.stringMatching(/cannot unpack .* into/),
    });
  });
});

describe("refusing .npz", () => {
  const one = (overrides, bytes = X) => zip([["x.npy", bytes, overrides]], { deflate: true, zip64: true });
  const many = zip(Array.from({ length: 130 }, (_, n) => [`layer${n}.npy`, X]));

  test.each([
    [
      "no key",
      zip([...MEMBERS, ["__MACOSX/._x.npy", X], ["notes.txt", X]]),
      undefined,
      /give a "key".* "x", "\/läyer\/..\/0", "none"$/,
    ],
    ["a wrong key", zip(MEMBERS), "y", /no array with the key "y"; its keys are "x", /],
    ["a wrong key among many", many, "Layer129", /did you mean "layer129".* "layer99", and 30 more$/],
    ["a key with control characters", zip([["\x1b[2J\x9b.npy", X]]), "y", /are "\\u001b\[2J\?"$/],
    ["a key for .npy", X, "x", /one array has no key/],
    ["an empty archive", zip([]), "x", /holds no arrays/],
    ["another zip archive", zip([["a.csv", X]]), "x", /without .npy files.* "a.csv"/],
    ["a checkpoint", zip([["model/data.pkl", X]]), undefined, /PyTorch checkpoint/],
    ["a member that is not .npy", one({}, Buffer.from("some other text")), "x", /array "x": it is not an .npy file/],
    ["two members of one name", zip([MEMBERS[0], MEMBERS[0]]), "x", /2 members of that name/],
    ["a member without a name", zip([["", X]]), "x", /a member has no name/],
    ["encryption", one({ flags: 1 }), "x", /encrypted/],
    ["bzip2", one({ method: 12 }), "x", /zip method 12/],
    ["a wrong checksum", zip([["x.npy", X, { checksum: 5 }]]), "x", /checksum/],
    ["a cut stream", one({ packed: deflateRawSync(X).subarray(0, -4) }), "x", /damaged or truncated/],
    ["fewer bytes than declared", one({ size: X.length }, X.subarray(0, -4)), "x", /declares 152 bytes, and has 148/],
    [
      "more bytes than declared",
      one({ size: X.length }, Buffer.concat([X, Buffer.alloc(1e6)])),
      "x",
      /expands past the 152 bytes/,
    ],
    ["an impossible size", one({ size: 2 ** 40 }), "x", /compressed bytes cannot hold the 1099511627776/],
    [
      "a shape that the member cannot hold",
      one({}, Buffer.from(npyHeader("f64", [1e6, 1e6]))),
      "x",
      /needs 8000000000000 bytes/,
    ],
  ])("%s", (_, content, key, cause) => expectRefusal(content, cause, undefined, key));

  test("a member that would expand past the limit, when it is opened", () => {
    const path = save(one({ size: EXPANSION_BYTES + 1, packed: Buffer.alloc(2 << 20) }));
    expect(() => openArrayFile(path, undefined, "x")).toThrow(
      /would expand to 1.* GiB, and the limit is .*numpy.savez/,
    );
  });

  test("an archive cut anywhere, when it is opened", () => {
    const whole = one({});
    for (let length = 4; length < whole.length; length++) {
      expect(() => openArrayFile(save(whole.subarray(0, length)), undefined, "x")).toThrow(/truncated/);
    }
  });

  test.each(KINDS.slice(0, 2))("a file that changes after a read, %j", async (kind) => {
    const file = openArrayFile(save(zip(MEMBERS, kind)), undefined, "x");
    await readBox(file);
    writeFileSync(file.path, zip(MEMBERS.slice(1), kind));
    await expect(readBox(file)).rejects.toThrow(/has changed/);
  });

  test("damaged archives never give other values", async () => {
    const samples = KINDS.map((kind) => zip([MEMBERS[0]], kind));
    const check = (values) => expect(values).toEqual(VALUES);
    const outcomes = await fuzz(samples, 5, { key: "x", reach: 400, numRuns: 800, check });
    expect(Math.min(outcomes.loaded, outcomes.refused)).toBeGreaterThan(10);
  });
});
