import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect, test } from "vitest";
import { temporaryFolder } from "../packages/runtime/test/support.js";
import { allGpus } from "./support/gpu.js";
import { ROOT, run } from "./support/run.js";

const PHOTOS = 24;
const BUDGET = 2 ** 20;

function photo(index) {
  const [width, height] = index === 0 ? [1, 1] : [120 + 7 * index, 200 - 3 * index];
  const channels = index % 2 === 0 ? 3 : 4;
  const data = Uint8Array.from({ length: width * height * channels }, (_, i) => 90 + ((i * i + index) % 71));
  return { name: `photo-${index}.png`, data, raw: { width, height, channels } };
}

function sharpened({ data, raw: { width, height, channels } }) {
  const at = (x, y, channel) =>
    data[(Math.min(Math.max(y, 0), height - 1) * width + Math.min(Math.max(x, 0), width - 1)) * channels + channel];
  return Uint8ClampedArray.from({ length: width * height * 4 }, (_, i) => {
    const [x, y, c] = [(i >> 2) % width, Math.floor((i >> 2) / width), i & 3];
    if (c === 3) return channels === 4 ? at(x, y, c) : 255;
    return 5 * at(x, y, c) - at(x - 1, y, c) - at(x + 1, y, c) - at(x, y - 1, c) - at(x, y + 1, c);
  });
}

test("the photo pipeline sharpens more images than its memory holds, and leaves out the corrupt ones", async () => {
  const folder = temporaryFolder();
  const [input, output] = [join(folder, "in"), join(folder, "out")];
  mkdirSync(input);
  const photos = Array.from({ length: PHOTOS }, (_, index) => photo(index));
  for (const { name, data, raw } of photos) await sharp(data, { raw }).toFile(join(input, name));
  expect(photos.reduce((bytes, { raw }) => bytes + 8 * raw.width * raw.height, 0)).toBeGreaterThan(4 * BUDGET);
  // The first fails when it is measured, and the second only when it is decoded.
  writeFileSync(join(input, "photo-10-text.png"), "not an image");
  const whole = readFileSync(join(input, photos[5].name));
  writeFileSync(join(input, "photo-15-cut.png"), whole.subarray(0, whole.length / 2));

  const program = join(ROOT, "examples/photos/pipeline.mjs");
  const { status, stdout, stderr } = await run(process.execPath, [program, input, output, `${BUDGET}B`]);
  expect(status, stderr).toBe(0);
  expect(stderr.match(/^\S+ was left out: task \w+/gm).toSorted()).toEqual([
    "photo-10-text.png was left out: task measure",
    "photo-15-cut.png was left out: task decode",
  ]);
  if (allGpus.length > 0) expect(stdout).toContain(`gpu0 ran ${PHOTOS} tasks`);
  expect(readdirSync(output).toSorted()).toEqual(photos.map(({ name }) => name).toSorted());
  for (const each of photos) {
    const pixels = await sharp(join(output, each.name)).raw().toBuffer();
    expect(pixels.equals(Buffer.from(sharpened(each))), each.name).toBe(true);
  }
});
