import { isFloat } from "../../ir/evaluate.js";
import type { Constant, Value } from "../../ir/ir.js";
import type { Operation } from "../../ir/operations.js";
import type { Code } from "../code.js";
import { INTEGER_RANGES } from "../conversions.js";
import {
  type Argument,
  each,
  type Overload,
  overload,
  type Parts,
  type ScalarFunction,
  type Table,
} from "./overloads.js";

const LEAST_I32 = INTEGER_RANGES.i32[0];

/** An operation of the IR, as it is. */
export function plain(operation: Exclude<Operation, "convert" | "bitcast">): ScalarFunction {
  return (code, ...operands) => code.op(operation, ...operands);
}

export function dot(code: Code, left: Parts, right: Parts): Value {
  return left.map((part, at) => code.op("mul", part, right[at])).reduce((sum, term) => code.op("add", sum, term));
}

export function columnsOf({ type: { rows, columns }, parts }: Argument): Parts[] {
  return Array.from({ length: columns }, (_, column) => parts.slice(column * rows, (column + 1) * rows));
}

export function rowsOf({ type: { rows }, parts }: Argument): Parts[] {
  return Array.from({ length: rows }, (_, row) => parts.filter((_part, at) => at % rows === row));
}

function multiplyMatrix(code: Code, left: Argument, right: Argument): Parts {
  const rows = left.type.kind === "vector" ? [left.parts] : rowsOf(left);
  return columnsOf(right).flatMap((column) => rows.map((row) => dot(code, row, column)));
}

/** Where an integer division has no answer, dividing by 1 gives the one that WGSL asks for. */
function safeDivisor(code: Code, dividend: Value, divisor: Value): Value {
  if (divisor.kind === "constant" && divisor.value !== 0 && (divisor.value !== -1 || "exact" in divisor))
    return divisor;
  let isUnsafe = code.op("eq", divisor, 0);
  if (divisor.type === "i32") {
    isUnsafe = code.op("or", isUnsafe, code.op("and", code.op("eq", dividend, LEAST_I32), code.op("eq", divisor, -1)));
  }
  return code.op("select", isUnsafe, 1, divisor);
}

function divide(code: Code, a: Value, b: Value): Value {
  return code.op("div", a, isFloat(a.type) ? b : safeDivisor(code, a, b));
}

function remainder(code: Code, a: Value, b: Value): Value {
  if (!isFloat(a.type)) return code.op("rem", a, safeDivisor(code, a, b));
  return code.op("sub", a, code.op("mul", b, code.op("trunc", code.op("div", a, b))));
}

function checkDivision(dividend?: readonly Constant[], divisor?: readonly Constant[]): string | undefined {
  if (!divisor || isFloat(divisor[0].type)) return undefined;
  if (divisor.some(({ value }) => value === 0)) return "This divides an integer by zero.";
  if (!dividend || "exact" in divisor[0]) return undefined;
  const overflows = [0, 1, 2, 3].some(
    (at) => (dividend[at] ?? dividend[0]).value === LEAST_I32 && (divisor[at] ?? divisor[0]).value === -1,
  );
  return overflows ? `${LEAST_I32} divided by -1 does not fit in i32.` : undefined;
}

function checkShift(shifted?: readonly Constant[], counts?: readonly Constant[]): string | undefined {
  const count = shifted && "exact" in shifted[0] ? undefined : counts?.find(({ value }) => value >= 32);
  return count && `A 32-bit integer cannot be shifted by ${count.value}.`;
}

function checkLeftShift(shifted?: readonly Constant[], counts?: readonly Constant[]): string | undefined {
  const overflowing = shifted?.find((part, at) => {
    const [least, most] = INTEGER_RANGES[part.type as "i32" | "u32"];
    const result = part.value * 2 ** (counts?.[at].value ?? 0);
    return !("exact" in part) && (result < least || result > most);
  });
  return (
    checkShift(shifted, counts) ??
    (overflowing && `Shifting ${overflowing.value} so far overflows ${overflowing.type}.`)
  );
}

function arithmetic(compute: ScalarFunction, check?: Overload["check"]): Overload[] {
  return ["anyN anyN -> anyN", "vecN one -> vecN", "one vecN -> vecN"].map((shapes) =>
    overload(`number: ${shapes}`, each(compute), { check }),
  );
}

function comparison(scalars: string, compute: ScalarFunction): Overload {
  return overload(`${scalars}: anyN anyN -> anyN<bool>`, each(compute));
}

function bitwise(operation: "and" | "or"): Overload[] {
  return ["integer", "bool"].map((scalars) => overload(`${scalars}: anyN anyN -> anyN`, each(plain(operation))));
}

export const BINARY_OPERATORS: Table = {
  "+": [...arithmetic(plain("add")), overload("float: matCR matCR -> matCR", each(plain("add")))],
  "-": [...arithmetic(plain("sub")), overload("float: matCR matCR -> matCR", each(plain("sub")))],
  "*": [
    ...arithmetic(plain("mul")),
    overload("float: matCR one -> matCR", each(plain("mul"))),
    overload("float: one matCR -> matCR", each(plain("mul"))),
    overload("float: matCR vecC -> vecR", multiplyMatrix),
    overload("float: vecR matCR -> vecC", multiplyMatrix),
    overload("float: matKR matCK -> matCR", multiplyMatrix),
  ],
  "/": arithmetic(divide, checkDivision),
  "%": arithmetic(remainder, checkDivision),
  "==": comparison("scalar", plain("eq")),
  "!=": comparison("scalar", plain("ne")),
  "<": comparison("number", plain("lt")),
  "<=": comparison("number", plain("le")),
  ">": comparison("number", (code, a, b) => code.op("lt", b, a)),
  ">=": comparison("number", (code, a, b) => code.op("le", b, a)),
  "&": bitwise("and"),
  "|": bitwise("or"),
  "^": overload("integer: anyN anyN -> anyN", each(plain("xor"))),
  "<<": overload("integer: anyN anyN<u32> -> anyN", each(plain("shl")), { check: checkLeftShift }),
  ">>": overload("integer: anyN anyN<u32> -> anyN", each(plain("shr")), { check: checkShift }),
};

export const UNARY_OPERATORS: Table = {
  "-": overload("signed: anyN -> anyN", each(plain("neg"))),
  "!": overload("bool: anyN -> anyN", each(plain("not"))),
  "~": overload("integer: anyN -> anyN", each(plain("not"))),
};
