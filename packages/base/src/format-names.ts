/** How many bytes or characters of a file `wrongFormat` looks at. */
export const OPENING_LENGTH = 1024;

const UNPACK = "unpack it first";

/** Formats that are often found where another was meant, by how they start. */
const FORMATS: readonly (readonly [start: RegExp, name: string, advice?: string])[] = [
  // oxlint-disable no-control-regex -- the signatures of binary formats have control characters
  [/^\x1f\x8b/, "a gzip file", UNPACK],
  [/^BZh[1-9]/, "a bzip2 file", UNPACK],
  [/^\xfd7zXZ/, "an xz file", UNPACK],
  [/^\x28\xb5\x2f\xfd/, "a Zstandard file", UNPACK],
  [/^PK(?:\x03\x04|\x05\x06)/, "a zip archive"],
  [/^7z\xbc\xaf/, "a 7-Zip archive", UNPACK],
  [/^.{257}ustar {0,2}\0/s, "a tar archive", UNPACK],
  [/^\x93NUMPY/, "a NumPy .npy file"],
  [/^.{4}\0{4}\{/s, "a .safetensors file"],
  [/^\x89HDF/, "an HDF5 file"],
  [/^MATLAB/, "a MATLAB file"],
  [/^PAR1/, "a Parquet file"],
  [/^\x80[\x02-\x05]/, "a Python pickle"],
  [/^%PDF-/, "a PDF document"],
  [/^\x89PNG/, "a PNG image"],
  [/^\xff\xd8\xff/, "a JPEG image"],
  // oxlint-enable no-control-regex
  [/^version https:\/\/git-lfs/, "a Git LFS pointer", 'fetch the data with "git lfs pull"'],
  [/^\s*%%MatrixMarket/i, "a Matrix Market file"],
  [/^\s*<(?:!doctype html|html)/i, "an HTML page", "if it was downloaded, fetch the raw file instead"],
  [/^\s*<[?!a-z]/i, "XML"],
  [/^\s*(?:flowchart|graph) +(?:TD|TB|BT|LR|RL)\b/, "a Mermaid diagram"],
  [/^(?:\s|(?:#|\/\/)[^\n]*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*(?:strict\s+)?(?:di)?graph\b(?!:)/i, "a Graphviz DOT file"],
  [/^(?:\s|#[^\n]*\n)*(?:%YAML|---\s|[a-z_$][\w-]*:\s)/i, "YAML"],
  [/^[\w ."+-]+(?:[,;\t][\w ."+-]*)+\r?\n/, "a CSV table"],
];

/**
 * Says what a file is instead of the `expected` format, if it starts as a well-known one does. The opening is the file's
 * bytes as Latin-1, or its decoded text.
 */
export function wrongFormat(opening: string, expected: string): string | undefined {
  const start = opening.slice(0, OPENING_LENGTH);
  const [, name, advice] = FORMATS.find(([pattern]) => pattern.test(start)) ?? [];
  return name && `it is ${name}, not ${expected}${advice ? `; ${advice}` : ""}`;
}
