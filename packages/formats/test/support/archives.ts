import { crc32, deflateRawSync } from "node:zlib";
import { npyHeader } from "../../src/npy-header.js";

const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);

export const npyOf = (type, shape, array) => Buffer.concat([npyHeader(type, shape), bytesOf(array)]);

/** Little-endian fields, each given as its size in bytes and its value. */
function fields(...pairs) {
  const parts = [];
  for (let at = 0; at < pairs.length; at += 2) {
    parts.push(bytesOf(BigUint64Array.of(BigInt(pairs[at + 1]))).subarray(0, pairs[at]));
  }
  return Buffer.concat(parts);
}

/**
 * A zip archive of `[name, bytes, overrides]` members. The overrides are what its headers claim: `size`, `checksum`,
 * `method`, `flags`, and `packed`, the bytes themselves. With `zip64`, every size and offset is in a 64-bit field.
 */
export function zip(members, { deflate = false, zip64 = false } = {}) {
  const [body, directory] = [[], []];
  let offset = 0;
  for (const [text, bytes, overrides] of members) {
    const name = Buffer.from(text);
    const packed = overrides?.packed ?? (deflate ? deflateRawSync(bytes, { level: 1 }) : bytes);
    const { size = bytes.length, checksum = crc32(bytes), method = deflate ? 8 : 0, flags = 0x800 } = overrides ?? {};
    const narrow = (value) => (zip64 ? 0xffffffff : value);
    const common = fields(
      2,
      45,
      2,
      flags,
      2,
      method,
      4,
      0,
      4,
      checksum,
      4,
      narrow(packed.length),
      4,
      narrow(size),
      2,
      name.length,
    );
    // NumPy gives every local header this field, which the directory's entry may lack.
    const localExtra = fields(2, 1, 2, 16, 8, size, 8, packed.length);
    const extra = zip64 ? fields(2, 1, 2, 24, 8, size, 8, packed.length, 8, offset) : Buffer.alloc(0);
    const local = Buffer.concat([
      fields(4, 0x04034b50),
      common,
      fields(2, localExtra.length),
      name,
      localExtra,
      packed,
    ]);
    directory.push(
      fields(4, 0x02014b50, 2, 45),
      common,
      fields(2, extra.length, 6, 0, 4, 0, 4, narrow(offset)),
      name,
      extra,
    );
    body.push(local);
    offset += local.length;
  }
  const [count, length] = [members.length, Buffer.concat(directory).length];
  const end = zip64
    ? [
        fields(4, 0x06064b50, 8, 44, 2, 45, 2, 45, 8, 0, 8, count, 8, count, 8, length, 8, offset),
        fields(4, 0x07064b50, 4, 0, 8, offset + length, 4, 1),
        fields(4, 0x06054b50, 4, 0, 4, 0xffffffff, 4, 0xffffffff, 4, 0xffffffff, 2, 0),
      ]
    : [fields(4, 0x06054b50, 4, 0, 2, count, 2, count, 4, length, 4, offset, 2, 0)];
  return Buffer.concat([...body, ...directory, ...end]);
}

/** A .safetensors file with this header, which is not padded, so its values may lie at any offset. */
export function withJsonHeader(header, ...data) {
  const json = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  return Buffer.concat([fields(8, json.length), json, ...data]);
}

/** A .safetensors file of `[key, dtype, shape, array]` tensors. */
export function safetensors(tensors) {
  let end = 0;
  const entries = tensors.map(([key, dtype, shape, array]) => [
    key,
    { dtype, shape, data_offsets: [end, (end += array.byteLength)] },
  ]);
  const header = Object.fromEntries([["__metadata__", { format: "pt" }], ...entries.toReversed()]);
  return withJsonHeader(header, ...tensors.map((tensor) => bytesOf(tensor[3])));
}
