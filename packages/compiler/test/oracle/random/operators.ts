import { times } from "../runners/runner.js";
import { abstract, literal, STORED_BITS } from "./literals.js";
import type { Form, Module } from "./scope.js";
import { BOOL, type Element, F32, isFloat, matrix, scalar, type Type, U32, vector, widthOf } from "./types.js";

// The operators and built-in functions that give each kind of type.

export interface Operands extends Pick<Module, "random" | "types"> {
  of(type: Type, bits?: number): string;
  /** Gives an operand that is no constant expression. It is `false` where only those may stand. */
  readonly late: ((type: Type) => string) | false;
}

/** The budget for an operand whose size does not matter. Two more bits are left for a fraction. */
const widest = ({ element }: Type) => (element === "f16" ? 8 : 20);
const like = (type: Type, element: Element) => vector(element, widthOf(type));
const LIMIT = 2 ** STORED_BITS;

/** An arithmetic operator's operands: either may be a scalar beside a vector, or be abstract. */
function binary({ random, of }: Operands, type: Type, operator: string, leftBits?: number, rightBits?: number) {
  const element = type.element as Exclude<Element, "bool">;
  const other = (bits?: number) =>
    random.chance(0.2) ? abstract(random, element) : of(random.chance(0.3) ? scalar(element) : type, bits);
  return random.chance(0.5)
    ? `(${of(type, leftBits)} ${operator} ${other(rightBits)})`
    : `(${other(leftBits)} ${operator} ${of(type, rightBits)})`;
}

export function booleanForms({ random, types, of }: Operands, type: Type): Form[] {
  const compared = like(type, types.element());
  const comparisons = compared.element === "bool" ? ["==", "!="] : ["==", "!=", "<", "<=", ">", ">="];
  const operand = () => of(compared, widest(compared));
  const compare = () => `(${operand()} ${random.pick(comparisons)} ${operand()})`;
  const isScalar = type.kind === "scalar";
  return [
    compare,
    compare,
    compare,
    () => `(!${of(type)})`,
    () => `(${of(type)} ${random.pick(["&", "|"])} ${of(type)})`,
    () => `${type.text}(${operand()})`,
    isScalar && (() => `(${of(BOOL)} && ${of(BOOL)})`),
    isScalar && (() => `(${of(BOOL)} || ${of(BOOL)})`),
    isScalar && (() => `${random.pick(["all", "any"])}(${of(vector("bool", random.between(1, 4)))})`),
  ];
}

function packingForms({ random, of }: Operands, type: Type): Form[] {
  const [signed, unsigned] = [vector("i32", 4), vector("u32", 4)];
  const forms: Record<string, (() => string)[]> = {
    u32: [
      () => `pack4xI8${random.pick(["", "Clamp"])}(${of(signed)})`,
      () => `pack4xU8${random.pick(["", "Clamp"])}(${of(unsigned)})`,
      () => `dot4U8Packed(${of(U32)}, ${of(U32)})`,
      () => `pack${random.pick(["4x8snorm", "4x8unorm"])}(${of(vector("f32", 4))})`,
      () => `pack${random.pick(["2x16snorm", "2x16unorm"])}(${of(vector("f32", 2))})`,
      // Adding a half keeps the values from zero, whose sign WGSL leaves open.
      () => `pack2x16float(${of(vector("f32", 2), 8)} + 0.5)`,
    ],
    i32: [() => `dot4I8Packed(${of(U32)}, ${of(U32)})`],
    [signed.text]: [() => `unpack4xI8(${of(U32)})`],
    [unsigned.text]: [() => `unpack4xU8(${of(U32)})`],
  };
  return [type.text in forms && (() => random.pick(forms[type.text])())];
}

export function integerForms(operands: Operands, type: Type): Form[] {
  const { random, types, of, late } = operands;
  const element = type.element as "i32" | "u32";
  const [counts, floats, source] = [like(type, "u32"), like(type, "f32"), like(type, types.element())];
  const small = (of_: Type, least: number, most: number) =>
    `${of_.text}(${times(widthOf(of_), () => random.between(least, most)).join(", ")})`;
  const field = () =>
    late && random.chance(0.6)
      ? times(2, () => `${late(U32)}${random.pick(["", " % 34", " % 20"])}`).join(", ")
      : `${random.between(0, 16)}, ${random.between(0, 16)}`;
  const bitFunctions = ["countOneBits", "countLeadingZeros", "countTrailingZeros", "reverseBits"];
  const unary = [...bitFunctions, "firstLeadingBit", "firstTrailingBit", "abs", element === "i32" ? "sign" : "abs"];
  const dotted = vector(element, random.between(2, 4));
  const arithmetic = () => binary(operands, type, random.pick(["+", "-", "*"]));
  return [
    arithmetic,
    arithmetic,
    arithmetic,
    () => `(${of(type)} ${random.pick(["&", "|", "^"])} ${of(type)})`,
    () => `(${random.pick(element === "i32" ? ["-", "~"] : ["~"])}${of(type)})`,
    () => `(${of(type)} ${random.pick(["/", "%"])} ${small(type, 1, 17)})`,
    late && (() => `(${of(type)} ${random.pick(["/", "%"])} ${late(random.pick([type, scalar(element)]))})`),
    () => `(${of(type)} >> ${small(counts, 0, 31)})`,
    late && (() => `(${late(type)} << ${small(counts, 0, 31)})`),
    late && (() => `(${of(type)} ${random.pick(["<<", ">>"])} ${late(counts)})`),
    () => `${random.pick(unary)}(${of(type)})`,
    () => `${random.pick(["min", "max"])}(${of(type)}, ${of(type)})`,
    late && (() => `clamp(${of(type)}, ${late(type)}, ${of(type)})`),
    () => (random.chance(0.5) ? `extractBits(${of(type)}` : `insertBits(${of(type)}, ${of(type)}`) + `, ${field()})`,
    () => `${type.text}(${of(source, widest(source))}${isFloat(source) ? " * 0.25" : ""})`,
    late && (() => random.chance(0.3) && `${type.text}(${late(floats)} * 0x1p29f)`),
    () => `bitcast<${type.text}>(${of(like(type, random.pick(["i32", "u32"])))})`,
    () => random.chance(0.5) && `bitcast<${type.text}>(${of(floats, 20)} + 0.5)`,
    type.kind === "scalar" && (() => `dot(${of(dotted)}, ${of(dotted)})`),
    type.kind === "scalar" && (() => `${element}(${abstract(random, element)})`),
    ...packingForms(operands, type),
  ];
}

/** Shares a budget between two factors, after `spare` bits are set aside for adding their products. */
function factorBits({ random }: Operands, bits: number, spare: number) {
  const left = random.between(STORED_BITS, Math.max(STORED_BITS, bits - spare - STORED_BITS));
  return [left, bits - spare - left];
}

export function floatForms(operands: Operands, type: Type, bits: number): Form[] {
  const { random, types, of } = operands;
  const element = type.element as "f32" | "f16";
  const [width, inner] = [widthOf(type), random.between(2, 4)];
  const splat = (value: number) => `${type.text}(${value})`;
  const bounded = () => `clamp(${of(type, widest(type))}, ${splat(-(2 ** bits))}, ${splat(2 ** bits)})`;
  const quarters = () => `(${of(type, bits)} * 0.25)`;
  const [left, right] = factorBits(operands, bits, 0);
  const [first, second] = factorBits(operands, bits, 2);
  const [canAdd, canMultiply, canSum] = [bits > STORED_BITS, right >= STORED_BITS, second >= STORED_BITS];
  const [row, integers] = [vector(element, inner), like(type, random.pick(["i32", "u32"]))];
  const sum = () => binary(operands, type, random.pick(["+", "-"]), bits - 1, bits - 1);
  const product = () => binary(operands, type, "*", left, right);
  const rare: Form[] = [
    () => `(-${of(type, bits)})`,
    () => `${random.pick(["abs", "sign", "saturate"])}(${of(type, bits)})`,
    () => `${random.pick(["min", "max", "step"])}(${of(type, bits)}, ${of(type, bits)})`,
    () => `${random.pick(["floor", "ceil", "round", "trunc"])}${quarters()}`,
    () => random.pick([`(fract${quarters()} * 4)`, `modf${quarters()}.whole`, `(modf${quarters()}.fract * 4)`]),
    () => `${type.text}(${of(integers)} % ${LIMIT})`,
    () => `${type.text}(${of(like(type, random.pick<Element>([...types.floats, "bool"])), Math.min(bits, 8))})`,
    () => `${type.text}(${abstract(random, element)})`,
    () => random.chance(0.3) && `(${of(type, bits)} % ${literal(random, element, random.pick([2, 4, -4]))})`,
    element === "f32" && (() => random.chance(0.3) && `quantizeToF16(${of(type, Math.min(bits, 10))})`),
    canAdd && (() => `ldexp(${of(type, bits - 1)}, ${of(like(type, "i32"))} & ${like(type, "i32").text}(1))`),
    type.text === F32.text && bits >= 11 && (() => `determinant(${of(matrix("f32", 2, 2), 5)})`),
  ];
  const products: Form[] = [
    () => `fma(${of(type, first)}, ${of(type, second)}, ${of(type, bits - 1)})`,
    width === 1 && (() => `dot(${of(row, first)}, ${of(row, second)})`),
    width === 3 && (() => `cross(${of(type, first)}, ${of(type, second)})`),
    width > 1 && (() => `(${of(matrix(element, inner, width), first)} * ${of(row, second)})`),
    width > 1 && (() => `(${of(row, first)} * ${of(matrix(element, width, inner), second)})`),
  ];
  return [
    ...rare,
    ...times(5, () => (canAdd ? sum : bounded)),
    ...times(4, () => (canMultiply ? product : bounded)),
    ...(canSum ? [...products, ...products] : []),
  ];
}

export function matrixForms(operands: Operands, type: Type, bits: number): Form[] {
  const { random, types, of } = operands;
  const element = type.element!;
  const [columns, rows, inner] = [type.parts.length, widthOf(type.parts[0].type), random.between(2, 4)];
  const [left, right] = factorBits(operands, bits, 2);
  const product = (a: Type, b: Type) => right >= STORED_BITS && (() => `(${of(a, left)} * ${of(b, right)})`);
  return [
    () => `transpose(${of(matrix(element, rows, columns), bits)})`,
    () => `${type.text}(${of(matrix(random.pick(types.floats), columns, rows), Math.min(bits, 8))})`,
    bits > STORED_BITS && (() => `(${of(type, bits - 1)} ${random.pick(["+", "-"])} ${of(type, bits - 1)})`),
    product(type, scalar(element)),
    product(scalar(element), type),
    product(matrix(element, inner, rows), matrix(element, columns, inner)),
  ];
}
