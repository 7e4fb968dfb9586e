import type { Value } from "../../ir/ir.js";
import type { Code } from "../code.js";
import { columnsOf, dot, rowsOf } from "./operators.js";
import { type Argument, overload, type Parts, type Table } from "./overloads.js";

// The built-in functions of whole vectors and matrices.

function length(code: Code, parts: Parts): Value {
  return parts.length === 1 ? code.op("abs", parts[0]) : code.op("sqrt", dot(code, parts, parts));
}

function subtract(code: Code, left: Parts, right: Parts): Parts {
  return left.map((part, at) => code.op("sub", part, right[at]));
}

function scale(code: Code, parts: Parts, factor: Value): Parts {
  return parts.map((part) => code.op("mul", factor, part));
}

function normalize(code: Code, { parts }: Argument): Parts {
  const divisor = length(code, parts);
  return parts.map((part) => code.op("div", part, divisor));
}

function cross(code: Code, { parts: a }: Argument, { parts: b }: Argument): Parts {
  return [1, 2, 0].map((i) => {
    const j = (i + 1) % 3;
    return code.op("sub", code.op("mul", a[i], b[j]), code.op("mul", a[j], b[i]));
  });
}

/** Expands along the first column. */
function determinant(code: Code, [first, ...others]: readonly Parts[]): Value {
  if (others.length === 0) return first[0];
  const terms = first.map((part, row) => {
    const minor = others.map((column) => column.toSpliced(row, 1));
    return code.op("mul", part, determinant(code, minor));
  });
  return terms.reduce((sum, term, row) => code.op(row % 2 ? "sub" : "add", sum, term));
}

function faceForward(code: Code, normal: Argument, incident: Argument, reference: Argument): Parts {
  const isFacing = code.op("lt", dot(code, incident.parts, reference.parts), 0);
  return normal.parts.map((part) => code.op("select", isFacing, part, code.op("neg", part)));
}

function reflect(code: Code, { parts: incident }: Argument, { parts: normal }: Argument): Parts {
  return subtract(code, incident, scale(code, normal, code.op("mul", 2, dot(code, normal, incident))));
}

function refract(
  code: Code,
  { parts: incident }: Argument,
  { parts: normal }: Argument,
  { parts: [ratio] }: Argument,
): Parts {
  const cosine = dot(code, normal, incident);
  const sineSquared = code.op("sub", 1, code.op("mul", cosine, cosine));
  const k = code.op("sub", 1, code.op("mul", code.op("mul", ratio, ratio), sineSquared));
  const along = code.op("add", code.op("mul", ratio, cosine), code.op("sqrt", k));
  const isReflected = code.op("lt", k, 0);
  const refracted = subtract(code, scale(code, incident, ratio), scale(code, normal, along));
  return refracted.map((part) => code.op("select", isReflected, 0, part));
}

export const GEOMETRY_FUNCTIONS: Table = {
  dot: overload("number: vecN vecN -> one", (code, a, b) => [dot(code, a.parts, b.parts)]),
  length: overload("float: anyN -> one", (code, { parts }) => [length(code, parts)]),
  distance: overload("float: anyN anyN -> one", (code, a, b) => [length(code, subtract(code, a.parts, b.parts))]),
  normalize: overload("float: vecN -> vecN", normalize),
  cross: overload("float: vec3 vec3 -> vec3", cross),
  faceForward: overload("float: vecN vecN vecN -> vecN", faceForward),
  reflect: overload("float: vecN vecN -> vecN", reflect),
  refract: overload("float: vecN vecN one -> vecN", refract),
  determinant: overload("float: matNN -> one", (code, matrix) => [determinant(code, columnsOf(matrix))]),
  transpose: overload("float: matCR -> matRC", (_code, matrix) => rowsOf(matrix).flat()),
};
