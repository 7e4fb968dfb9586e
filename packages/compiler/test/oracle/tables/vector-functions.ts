import { fromHalfBits, toHalfBits } from "@millrace/base";
import { Random } from "../../../../runtime/test/schedules/random.js";
import { EDGE_WORDS } from "../random/literals.js";
import { decode, encode, type Scalar, times } from "../runners/runner.js";
import { fit, type Float, type Overload, type Shape, ulp } from "./overload.js";

// Functions whose results mix the components of their arguments: geometry, matrices, packing and bit casts.

const WIDTHS = [2, 3, 4];

const dot = (a: number[], b: number[]) => a.reduce((sum, value, index) => sum + value * b[index], 0);
const norm = (a: number[]) => Math.sqrt(dot(a, a));
const columnsOf = (m: number[], rows: number) => times(m.length / rows, (k) => m.slice(k * rows, (k + 1) * rows));
const rowsOf = (m: number[], rows: number) => times(rows, (row) => m.filter((_, index) => index % rows === row));

function multiply(a: number[], b: number[], rows: number) {
  return columnsOf(b, a.length / rows).flatMap((column) => rowsOf(a, rows).map((row) => dot(row, column)));
}

function determinant([first, ...rest]: number[][]): number {
  if (rest.length === 0) return first[0];
  const minor = (row: number) => determinant(rest.map((column) => column.toSpliced(row, 1)));
  return first.reduce((sum, value, row) => sum + (-1) ** row * value * minor(row), 0);
}

function refract([incident, normal, [ratio]]: number[][]) {
  const cosine = dot(normal, incident);
  const k = 1 - ratio * ratio * (1 - cosine * cosine);
  return incident.map((value, index) => (k < 0 ? 0 : ratio * value - (ratio * cosine + Math.sqrt(k)) * normal[index]));
}

function overload(
  text: string,
  parameters: Shape[],
  result: Shape,
  domain: readonly number[],
  reference: Overload["reference"],
  error?: Overload["error"],
): Overload {
  const random = new Random(text.length);
  const calls = times(result.columns ? 4 : 24, () =>
    parameters.map(({ element, rows, columns = 1 }) => times(rows * columns, () => fit(element, random.pick(domain)))),
  );
  return { text, parameters, result, calls, reference, error };
}

export function geometry(element: Float): Overload[] {
  const of = (rows: number, columns?: number) => ({ element, rows, columns });
  // Sums of products of these are exact even in an f16.
  const small = [-2, -1.5, -1, 0.5, 1, 2];
  const exact = (text: string, parameters: Shape[], result: Shape, reference: Overload["reference"]) =>
    overload(text, parameters, result, small, reference);
  const near = (text: string, parameters: Shape[], result: Shape, reference: Overload["reference"]) =>
    overload(text, parameters, result, small, reference, (_, value) => 16 * ulp(element, Math.max(Math.abs(value), 4)));
  const vectors = WIDTHS.flatMap((width) => {
    const [v, square] = [of(width), of(width, width)];
    return [
      exact("dot($0, $1)", [v, v], of(1), ([a, b]) => [dot(a, b)]),
      near("normalize($0)", [v], v, ([a]) => a.map((value) => value / norm(a))),
      exact("faceForward($0, $1, $2)", [v, v, v], v, ([a, b, c]) => a.map((value) => (dot(b, c) < 0 ? value : -value))),
      exact("reflect($0, $1)", [v, v], v, ([a, n]) => a.map((value, index) => value - 2 * dot(n, a) * n[index])),
      {
        ...near("refract($0, $1, $2)", [v, v, of(1)], v, refract),
        calls: [0.5, 3].map((ratio) => [times(width, (k) => 0.5 - k / 4), times(width, (k) => (k - 1) / 2), [ratio]]),
      },
      overload("determinant($0)", [square], of(1), [-2, -1, 0, 1, 2], ([m]) => [determinant(columnsOf(m, width))]),
    ];
  });
  const lengths = [1, ...WIDTHS].flatMap((width) => [
    near("length($0)", [of(width)], of(1), ([a]) => [norm(a)]),
    near("distance($0, $1)", [of(width), of(width)], of(1), ([a, b]) => [norm(a.map((value, k) => value - b[k]))]),
  ]);
  const matrices = WIDTHS.flatMap((rows) =>
    WIDTHS.flatMap((columns) => {
      const [m, other] = [of(rows, columns), WIDTHS[(rows + columns) % 3]];
      return [
        exact("transpose($0)", [m], of(columns, rows), ([a]) => rowsOf(a, rows).flat()),
        exact("$0 * $1", [m, of(columns)], of(rows), ([a, b]) => multiply(a, b, rows)),
        exact("$0 * $1", [of(rows), m], of(columns), ([a, b]) => multiply(a, b, 1)),
        exact("$0 * $1", [m, of(columns, other)], of(rows, other), ([a, b]) => multiply(a, b, rows)),
      ];
    }),
  );
  const cross = exact("cross($0, $1)", [of(3), of(3)], of(3), ([a, b]) =>
    times(3, (k) => a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3]),
  );
  return [...vectors, ...lengths, ...matrices, cross];
}

const WORD: Shape = { element: "u32", rows: 1 };
const WORDS = [...EDGE_WORDS, 0x12345678, 0x80817f01, 0xfedcba98];

function pack(fields: number[]) {
  const bits = 32 / fields.length;
  return [fields.reduce((word, field, index) => word | ((field & (2 ** bits - 1)) << (bits * index)), 0)];
}

function unpack(word: number, count: number, isSigned: boolean) {
  const bits = 32 / count;
  return times(count, (index) => word << (32 - bits * (index + 1))).map((top) =>
    isSigned ? top >> -bits : top >>> -bits,
  );
}

function normalized(rows: number, isSigned: boolean) {
  const [name, floats] = [`${rows}x${32 / rows}${isSigned ? "s" : "u"}norm`, { element: "f32", rows } as const];
  const [least, scale] = [isSigned ? -1 : 0, 2 ** (32 / rows - Number(isSigned)) - 1];
  const toField = (value: number) => Math.floor(0.5 + scale * Math.min(1, Math.max(least, value)));
  const fromFields = ([[word]]: number[][]) => unpack(word, rows, isSigned).map((field) => Math.max(field / scale, -1));
  return [
    overload(`pack${name}($0)`, [floats], WORD, [-9, -1, -0.62, -0.25, 0, 0.002, 0.33, 0.75, 1, 9], ([a]) =>
      pack(a.map(toField)),
    ),
    overload(`unpack${name}($0)`, [WORD], floats, WORDS, fromFields, (_, value) => 3 * ulp("f32", value)),
  ];
}

function bytes(element: "i32" | "u32") {
  const isSigned = element === "i32";
  const [name, four, least] = [isSigned ? "I8" : "U8", { element, rows: 4 }, isSigned ? -128 : 0];
  const clamp = (value: number) => Math.min(Math.max(value, least), least + 255);
  const products = (a: number[], b: number[]) => a.reduce((sum, value, k) => sum + Math.imul(value, b[k]), 0);
  return [
    overload(`pack4x${name}($0)`, [four], WORD, WORDS, ([a]) => pack(a)),
    overload(`pack4x${name}Clamp($0)`, [four], WORD, WORDS, ([a]) => pack(a.map(clamp))),
    overload(`unpack4x${name}($0)`, [WORD], four, WORDS, ([[word]]) => unpack(word, 4, isSigned)),
    overload(`dot4${name}Packed($0, $1)`, [WORD, WORD], { element, rows: 1 }, WORDS, ([[a], [b]]) => [
      dot(unpack(a, 4, isSigned), unpack(b, 4, isSigned)),
    ]),
    ...WIDTHS.map((rows) =>
      overload(
        "dot($0, $1)",
        times(2, () => ({ element, rows })),
        { element, rows: 1 },
        WORDS,
        ([a, b]) => [products(a, b)],
      ),
    ),
  ];
}

/** Words that are ordinary numbers, whether they are read as one f32 or as two f16. */
const FLOAT_WORDS = [0x3c004000, 0xc2485140, 0x7bff8400, 0x12345678];
const HALF_VALUES = [1, -2.5, 0.125, 65_504, -1023.5];

function bitcast(from: Scalar, fromRows: number, element: Scalar, rows: number) {
  const name = rows === 1 ? element : `vec${rows}<${element}>`;
  const domain = from === "f16" ? HALF_VALUES : decode(from, encode("u32", FLOAT_WORDS));
  return overload(`bitcast<${name}>($0)`, [{ element: from, rows: fromRows }], { element, rows }, domain, ([a]) =>
    decode(element, encode(from, a)),
  );
}

const WORD_TYPES = ["i32", "u32", "f32"] as const;
const PAIR: Shape = { element: "f32", rows: 2 };
const TRUTH: Shape = { element: "bool", rows: 1 };

export const BIT_FUNCTIONS: Record<string, Overload[]> = {
  "packing of floats": [
    ...[2, 4].flatMap((rows) => [...normalized(rows, true), ...normalized(rows, false)]),
    overload("pack2x16float($0)", [PAIR], WORD, HALF_VALUES, ([a]) => pack(a.map(toHalfBits))),
    overload("unpack2x16float($0)", [WORD], PAIR, FLOAT_WORDS, ([[word]]) => unpack(word, 2, false).map(fromHalfBits)),
  ],
  "packing and dot products of integers": [...bytes("i32"), ...bytes("u32")],
  "bitcast among words": WORD_TYPES.flatMap((from, turn) =>
    WORD_TYPES.flatMap((to) => [1, WIDTHS[turn]].map((rows) => bitcast(from, rows, to, rows))),
  ),
  "bitcast of f16": WORD_TYPES.flatMap((type) =>
    [1, 2].flatMap((rows) => [bitcast("f16", 2 * rows, type, rows), bitcast(type, rows, "f16", 2 * rows)]),
  ),
  "all and any": [1, ...WIDTHS].flatMap((rows) => [
    overload("all($0)", [{ ...TRUTH, rows }], TRUTH, [0, 1, 1], ([a]) => [Math.min(...a)]),
    overload("any($0)", [{ ...TRUTH, rows }], TRUTH, [0, 0, 1], ([a]) => [Math.max(...a)]),
  ]),
};
