// Made-up input files for the examples, in a folder that is removed when the program ends.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const folder = mkdtempSync(join(tmpdir(), "millrace-example-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/** Looks random, between -1 and 1, and is the same in every run. */
export const noise = (i) => (Math.sin(i + 1) * 43_758.5453) % 1;

/** An .npy file whose element i is `valueAt(i)`. */
export async function npyFile(runtime, shape, valueAt) {
  const data = new Float32Array(shape.reduce((a, b) => a * b)).map((_, i) => valueAt(i));
  const [buffer, file] = [runtime.buffer({ data, shape }), join(folder, "sample.npy")];
  await runtime.save(buffer, file);
  buffer.dispose();
  return file;
}

/** `tensors` has a shape and a Float32Array, `data`, for each name. */
export function safetensorsFile(tensors) {
  let end = 0;
  const entries = Object.entries(tensors).map(([name, { shape, data }]) => [
    name,
    { dtype: "F32", shape, data_offsets: [end, (end += data.byteLength)] },
  ]);
  const header = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  const parts = [BigUint64Array.of(BigInt(header.length)), header, ...Object.values(tensors).map(({ data }) => data)];
  const file = join(folder, "sample.safetensors");
  writeFileSync(
    file,
    Buffer.concat(parts.map((part) => new Uint8Array(part.buffer, part.byteOffset, part.byteLength))),
  );
  return file;
}

/** The five-point Laplacian of a square grid, which is symmetric and positive definite. */
export function laplacianFile(side) {
  const entries = [];
  for (let i = 1; i <= side * side; i++) {
    entries.push(`${i} ${i} 4`);
    if (i % side !== 1) entries.push(`${i} ${i - 1} -1`);
    if (i > side) entries.push(`${i} ${i - side} -1`);
  }
  const header = ["%%MatrixMarket matrix coordinate real symmetric", `${side * side} ${side * side} ${entries.length}`];
  const file = join(folder, "sample.mtx");
  writeFileSync(file, [...header, ...entries, ""].join("\n"));
  return file;
}
