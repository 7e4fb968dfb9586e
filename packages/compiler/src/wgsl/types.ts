import type { ScalarType } from "../ir/ir.js";
import type { Attribute } from "./syntax/tree.js";

// WGSL's types, with their layout in memory. Two types are the same if their names are.

export type Scalar = ScalarType | "abstract-int" | "abstract-float";
export type Space = "function" | "private" | "workgroup" | "uniform" | "storage";

interface Layout {
  readonly name: string;
  /** A runtime-sized array counts as having one element. */
  readonly size: number;
  readonly align: number;
  /** The number of scalars in it, which is 0 only for a pointer or a `buffer`. */
  readonly count: number;
}

/** A scalar has one row and one column, and a vector has one column. */
export interface NumericType extends Layout {
  readonly kind: "scalar" | "vector" | "matrix";
  readonly scalar: Scalar;
  readonly rows: number;
  readonly columns: number;
}

export interface AtomicType extends Layout {
  readonly kind: "atomic";
  readonly scalar: ScalarType;
}

export type SizedBy = "constant" | "override" | "runtime";

export interface BufferType extends Layout {
  readonly kind: "buffer";
  readonly sizedBy: SizedBy;
}

export interface ArrayType extends Layout {
  readonly kind: "array";
  readonly element: Type;
  readonly length: number;
  readonly stride: number;
  readonly sizedBy: SizedBy;
}

export interface Member {
  readonly name: string;
  readonly type: Type;
  readonly offset: number;
  /** The place of its first scalar among the struct's. */
  readonly first: number;
  readonly attributes: readonly Attribute[];
}

export interface StructType extends Layout {
  readonly kind: "struct";
  readonly members: readonly Member[];
  /** The same result of `frexp` or `modf`, for another float. No other struct converts. */
  readonly withScalar?: (scalar: Scalar) => StructType;
}

export interface PointerType extends Layout {
  readonly kind: "pointer";
  readonly target: Type;
  readonly space: Space;
  readonly isWritable: boolean;
}

export type Type = NumericType | AtomicType | BufferType | ArrayType | StructType | PointerType;

export function roundUp(value: number, multiple: number): number {
  return Math.ceil(value / multiple) * multiple;
}

export function sizeOf(scalar: Scalar): number {
  return scalar === "f16" ? 2 : scalar === "f64" || isAbstract(scalar) ? 8 : 4;
}

export function isAbstract(scalar: Scalar | undefined): scalar is "abstract-int" | "abstract-float" {
  return scalar === "abstract-int" || scalar === "abstract-float";
}

const numericTypes: Partial<Record<Scalar, NumericType[]>> = {};

/** Each is made once, since every operation asks for several. */
export function numeric(scalar: Scalar, rows = 1, columns = 1): NumericType {
  return ((numericTypes[scalar] ??= [])[4 * columns + rows] ??= layOutNumeric(scalar, rows, columns));
}

function layOutNumeric(scalar: Scalar, rows: number, columns: number): NumericType {
  const kind = columns > 1 ? "matrix" : rows > 1 ? "vector" : "scalar";
  const name = columns > 1 ? `mat${columns}x${rows}<${scalar}>` : rows > 1 ? `vec${rows}<${scalar}>` : scalar;
  const align = sizeOf(scalar) * (rows === 3 ? 4 : rows);
  const size = columns > 1 ? columns * align : rows * sizeOf(scalar);
  return { kind, name, size, align, count: rows * columns, scalar, rows, columns };
}

export const BOOL = numeric("bool");
export const U32 = numeric("u32");

export function isNumeric(type: Type): type is NumericType {
  return type.kind === "scalar" || type.kind === "vector" || type.kind === "matrix";
}

export function atomic(scalar: ScalarType): AtomicType {
  return { kind: "atomic", name: `atomic<${scalar}>`, size: sizeOf(scalar), align: sizeOf(scalar), count: 1, scalar };
}

/** `label` stands for the length in the name, since arrays of two overrides differ even if their lengths agree. */
export function array(element: Type, length: number, sizedBy: SizedBy = "constant", label = String(length)): ArrayType {
  const name = sizedBy === "runtime" ? `array<${element.name}>` : `array<${element.name}, ${label}>`;
  const { align, count } = element;
  const stride = roundUp(element.size, align);
  return { kind: "array", name, size: length * stride, align, count: length * count, element, length, stride, sizedBy };
}

/** One without a size is bound as an array of words. */
export function buffer(size = 4, sizedBy: SizedBy = "runtime", label = ""): BufferType {
  return {
    kind: "buffer",
    name: sizedBy === "runtime" ? "buffer" : `buffer<${label}>`,
    size,
    align: 4,
    count: 0,
    sizedBy,
  };
}

export interface MemberSpec {
  readonly name: string;
  readonly type: Type;
  readonly align?: number;
  readonly size?: number;
  readonly attributes?: readonly Attribute[];
}

export function struct(structName: string, specs: readonly MemberSpec[]): StructType {
  const members: Member[] = [];
  let [end, count, largestAlign] = [0, 0, 1];
  for (const { name, type, align = type.align, size = type.size, attributes = [] } of specs) {
    const offset = roundUp(end, align);
    members.push({ name, type, offset, first: count, attributes });
    end = offset + size;
    count += type.count;
    largestAlign = Math.max(largestAlign, align);
  }
  const size = roundUp(end, largestAlign);
  return { kind: "struct", name: `struct ${structName}`, size, align: largestAlign, count, members };
}

export function pointer(space: Space, target: Type, isWritable: boolean): PointerType {
  const name = `ptr<${space}, ${target.name}${space === "storage" && isWritable ? ", read_write" : ""}>`;
  return { kind: "pointer", name, size: 0, align: 1, count: 0, target, space, isWritable };
}

const nestedTypes = new WeakMap<Type, readonly Type[]>();

/** The type and all those inside it. They are kept, since structs of structs can make the walk exponential. */
function typesWithin(type: Type): readonly Type[] {
  if (type.kind !== "array" && type.kind !== "struct") return [type];
  let types = nestedTypes.get(type);
  if (!types) {
    const children = type.kind === "array" ? [type.element] : type.members.map((member) => member.type);
    nestedTypes.set(type, (types = [type, ...new Set(children.flatMap(typesWithin))]));
  }
  return types;
}

/** Each type of scalar in it, once. */
export function scalarsWithin(type: Type): Scalar[] {
  return [...new Set(typesWithin(type).flatMap((inner) => ("scalar" in inner ? [inner.scalar] : [])))];
}

export function hasArray(type: Type): boolean {
  return typesWithin(type).some(({ kind }) => kind === "array");
}

export function hasAtomic(type: Type): boolean {
  return typesWithin(type).some(({ kind }) => kind === "atomic");
}

export function isSizedBy(type: Type, sizedBy: SizedBy): boolean {
  return typesWithin(type).some((inner) => "sizedBy" in inner && inner.sizedBy === sizedBy);
}

/** Whether there are values of the type, which can be loaded, stored and passed. */
export function isConstructible(type: Type): boolean {
  return typesWithin(type).every((inner) =>
    inner.kind === "array" ? inner.sizedBy === "constant" : inner.kind === "struct" || isNumeric(inner),
  );
}

/** Where the runtime-sized array is that the type ends in, if there is one. */
export function runtimeArrayOf(type: Type): { readonly offset: number; readonly stride: number } | undefined {
  if (type.kind === "buffer" && type.sizedBy === "runtime") return { offset: 0, stride: type.size };
  const last = type.kind === "struct" ? type.members.at(-1)! : { type, offset: 0 };
  if (last.type.kind !== "array" || last.type.sizedBy !== "runtime") return undefined;
  return { offset: last.offset, stride: last.type.stride };
}

/** What an index selects. */
export function elementsOf(type: Type): { element: Type; length: number; stride: number } | undefined {
  if (type.kind === "array") return type;
  if (type.kind !== "vector" && type.kind !== "matrix") return undefined;
  const element = numeric(type.scalar, type.kind === "matrix" ? type.rows : 1);
  return { element, length: type.kind === "matrix" ? type.columns : type.rows, stride: element.align };
}

export interface Leaf {
  readonly scalar: Scalar;
  readonly offset: number;
}

/** Every scalar in the type, in order. */
export function leavesOf(type: Type, offset = 0, leaves: Leaf[] = []): Leaf[] {
  if (type.kind === "scalar" || type.kind === "atomic") leaves.push({ scalar: type.scalar, offset });
  else if (type.kind === "struct")
    for (const member of type.members) leavesOf(member.type, offset + member.offset, leaves);
  else {
    const { element, length, stride } = elementsOf(type)!;
    for (let index = 0; index < length; index++) leavesOf(element, offset + index * stride, leaves);
  }
  return leaves;
}

/** The scalar that changes if the type is converted. */
export function scalarOf(type: Type): Scalar | undefined {
  if (type.kind === "array") return scalarOf(type.element);
  if (type.kind === "struct") return type.withScalar && scalarOf(type.members[0].type);
  return isNumeric(type) ? type.scalar : undefined;
}

export function withScalar(type: Type, scalar: Scalar): Type {
  if (type.kind === "array") return array(withScalar(type.element, scalar), type.length);
  if (type.kind === "struct") return type.withScalar?.(scalar) ?? type;
  return isNumeric(type) ? numeric(scalar, type.rows, type.columns) : type;
}
