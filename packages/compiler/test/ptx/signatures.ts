import type { ScalarType } from "../../src/ir/ir.js";
import { MATH_FUNCTIONS, type Operation } from "../../src/ir/operations.js";

export interface Signature {
  readonly operation: Operation;
  readonly from: readonly ScalarType[];
  readonly to: ScalarType;
}

export const FLOATS = ["f16", "f32", "f64"] as const;
export const INTEGERS = ["i32", "u32"] as const;
export const NUMBERS = [...INTEGERS, ...FLOATS] as const;
export const TYPES = ["bool", ...NUMBERS] as const;

function over(types: readonly ScalarType[], arity: number, operations: readonly Operation[], to?: ScalarType) {
  return operations.flatMap((operation) =>
    types.map((type): Signature => ({ operation, from: Array(arity).fill(type), to: to ?? type })),
  );
}

function between(operation: Operation, types: readonly ScalarType[]): Signature[] {
  return types.flatMap((from) => types.filter((to) => to !== from).map((to) => ({ operation, from: [from], to })));
}

const EXACT_FUNCTIONS: Operation[] = ["floor", "ceil", "trunc", "round", "sqrt"];
const BINARY_FUNCTIONS: Operation[] = ["pow", "atan2"];

/** The operations that have one right answer, with every type that they take. */
export const EXACT: Signature[] = [
  ...over(TYPES, 1, ["move"]),
  ...over(TYPES, 2, ["eq", "ne", "lt", "le"], "bool"),
  ...TYPES.map((type): Signature => ({ operation: "select", from: ["bool", type, type], to: type })),
  ...over(NUMBERS, 1, ["neg", "abs"]),
  ...over(NUMBERS, 2, ["add", "sub", "mul", "div", "min", "max"]),
  ...over(FLOATS, 1, EXACT_FUNCTIONS),
  ...over(FLOATS, 3, ["fma"]),
  ...over(INTEGERS, 1, ["countLeadingZeros", "countOneBits", "reverseBits"]),
  ...over(INTEGERS, 2, ["rem"]),
  ...over(["bool", ...INTEGERS], 1, ["not"]),
  ...over(["bool", ...INTEGERS], 2, ["and", "or", "xor"]),
  ...INTEGERS.flatMap((to) =>
    (["shl", "shr"] as const).map((operation): Signature => ({ operation, from: [to, "u32"], to })),
  ),
  ...between("convert", TYPES),
  ...between("bitcast", ["i32", "u32", "f32"]),
  ...between("bitcast", ["u32", "f16"]),
  ...over(["f64"], 1, ["lowWord", "highWord"], "u32"),
  ...over(["u32"], 2, ["fromWords"], "f64"),
];

export const APPROXIMATE: Signature[] = [...MATH_FUNCTIONS, "exp2" as const, "inverseSqrt" as const]
  .filter((operation) => !EXACT_FUNCTIONS.includes(operation))
  .flatMap((operation) => over(FLOATS, BINARY_FUNCTIONS.includes(operation) ? 2 : 1, [operation]));

export function nameOf({ operation, from, to }: Signature) {
  return `${operation}(${from.join(", ")}) -> ${to}`;
}
