import {
  closeSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { layoutOf } from "../src/copy/layout.js";
import { libc } from "../src/copy/libc.js";
import { reserveFile, SMALLEST_MAPPED_BYTES } from "../src/copy/mapped-file.js";
import { moveBytes, PIECE_BYTES } from "../src/copy/move-bytes.js";
import { closeSide, openSide } from "../src/copy/sides.js";

describe.runIf(existsSync("/dev/shm"))("a file in memory", () => {
  const folder = existsSync("/dev/shm") ? mkdtempSync("/dev/shm/millrace-test-") : "";
  afterAll(() => rmSync(folder, { recursive: true }));

  const [HEADER, ROWS, WIDTH, LEFT, COLUMNS] = [12, 1100, 5003, 7, 4099];
  const FILE_BYTES = HEADER + ROWS * WIDTH;
  const block = new Uint8Array(new SharedArrayBuffer(ROWS * COLUMNS));
  for (let at = 0; at < block.length; at++) block[at] = 1 + (at % 251);
  const expected = Buffer.alloc(FILE_BYTES);
  for (let row = 0; row < ROWS; row++)
    expected.set(block.subarray(row * COLUMNS, (row + 1) * COLUMNS), HEADER + row * WIDTH + LEFT);

  /** Maps a new file, calls `meanwhile`, and then writes the block. */
  async function write(name, meanwhile) {
    const path = join(folder, name);
    writeFileSync(path, "");
    await reserveFile(path, FILE_BYTES)();
    const target = openSide({ kind: "file", path, offset: HEADER }, "target", block.length);
    expect(target.mapping.bytes).toBe(FILE_BYTES);
    meanwhile(path, target);
    const shape = [ROWS, COLUMNS];
    const layout = layoutOf({ extent: shape, start: [0, 0] }, { extent: [ROWS, WIDTH], start: [0, LEFT] }, shape, 1);
    const request = { source: { kind: "address", base: libc().addressOf(block.buffer) }, target, layout };
    for (let at = 0; at < block.length; at += PIECE_BYTES)
      moveBytes(request, at, Math.min(block.length, at + PIECE_BYTES));
    closeSide(target);
    return readFileSync(path);
  }

  test("takes a tile through its mapping alone", async () => {
    const written = await write("whole", (path, target) => {
      closeSync(target.fd);
      target.fd = openSide({ kind: "file", path, offset: 0 }, "source", 0).fd;
    });
    expect(written.equals(expected)).toBe(true);
  });

  test("takes it by ordinary writes where the mapping has no pages", async () => {
    const written = await write("cut", (path) => truncateSync(path, FILE_BYTES >> 1));
    expect(written.equals(expected.subarray(0, FILE_BYTES - (WIDTH - LEFT - COLUMNS)))).toBe(true);
  });

  test("is given its pages in the background, and no more once that is stopped", async () => {
    const [bytes, all, some] = [10 * SMALLEST_MAPPED_BYTES, join(folder, "all"), join(folder, "some")];
    for (const path of [all, some]) writeFileSync(path, "");
    await reserveFile(some, bytes)();
    const stop = reserveFile(all, bytes);
    await vi.waitFor(() => expect(512 * statSync(all).blocks).toBe(bytes), 30_000);
    await stop();
    expect(statSync(some).size).toBe(bytes);
    expect(512 * statSync(some).blocks).toBeLessThan(bytes / 2);
  });
});
