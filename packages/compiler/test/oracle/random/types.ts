import type { Random } from "../../../../runtime/test/schedules/random.js";
import { BYTES, type Scalar, times } from "../runners/runner.js";

// WGSL's types and their layout, worked out here from the specification so that nothing is shared with the compiler.

export type Element = Exclude<Scalar, "f64"> | "bool";

export interface Type {
  readonly kind: "scalar" | "vector" | "matrix" | "array" | "struct";
  /** As WGSL writes it. Types are the same if their texts are. */
  readonly text: string;
  readonly align: number;
  readonly size: number;
  /** The components, columns, elements or members. */
  readonly parts: readonly { readonly type: Type; readonly offset: number }[];
  /** Of a scalar, a vector or a matrix. */
  readonly element?: Element;
}

const roundUp = (value: number, step: number) => Math.ceil(value / step) * step;

export function scalar(element: Element): Type {
  const size = element === "bool" ? 4 : BYTES[element];
  return { kind: "scalar", text: element, align: size, size, parts: [], element };
}

export const [BOOL, I32, U32, F32] = (["bool", "i32", "u32", "f32"] as const).map(scalar);

export const isFloat = ({ element }: Type) => element === "f32" || element === "f16";
export const widthOf = (type: Type) => type.parts.length || 1;

export function arrayOf(type: Type, length: number): Type {
  const stride = roundUp(type.size, type.align);
  const parts = times(length, (index) => ({ type, offset: index * stride }));
  return { kind: "array", text: `array<${type.text}, ${length}>`, align: type.align, size: length * stride, parts };
}

/** A width of 1 gives the scalar. */
export function vector(element: Element, width: number): Type {
  const part = scalar(element);
  if (width === 1) return part;
  const align = part.size * (width === 2 ? 2 : 4);
  return { ...arrayOf(part, width), kind: "vector", text: `vec${width}<${element}>`, align, element };
}

export function matrix(element: Element, columns: number, rows: number): Type {
  const text = `mat${columns}x${rows}<${element}>`;
  return { ...arrayOf(vector(element, rows), columns), kind: "matrix", text, element };
}

export function contains(type: Type, wanted: Type): boolean {
  return type.text === wanted.text || type.parts.some((part) => contains(part.type, wanted));
}

export interface Leaf {
  readonly path: string;
  readonly element: Element;
  readonly offset: number;
}

export function leavesOf(type: Type, path = "", offset = 0): Leaf[] {
  if (type.kind === "scalar") return [{ path, element: type.element!, offset }];
  return type.parts.flatMap((part, index) =>
    leavesOf(part.type, path + (type.kind === "struct" ? `.m${index}` : `[${index}]`), offset + part.offset),
  );
}

/** `own` memory may hold a `bool`, and `uniform` memory wants arrays and structs on multiples of 16 bytes. */
export type Space = "own" | "storage" | "uniform";

/** The types of one program. */
export class Types {
  readonly declarations: string[] = [];
  readonly floats: readonly Element[];
  readonly #structs: Type[] = [];
  readonly #random: Random;

  constructor(random: Random, hasHalves: boolean) {
    this.#random = random;
    this.floats = hasHalves ? ["f32", "f16"] : ["f32"];
  }

  element(space: Space = "own"): Element {
    return this.#random.pick<Element>(["i32", "u32", "u32", ...this.floats, space === "own" ? "bool" : "i32"]);
  }

  /** A scalar or a vector. */
  simple(space: Space = "own") {
    return vector(this.element(space), this.#random.pick([1, 1, 1, 2, 3, 4]));
  }

  any(space: Space = "own", depth = 2): Type {
    const random = this.#random;
    if (random.chance(0.12)) return matrix(random.pick(this.floats), random.between(2, 4), random.between(2, 4));
    if (depth === 0 || random.chance(0.65)) return this.simple(space);
    if (random.chance(0.5)) {
      const type = arrayOf(this.any(space, depth - 1), random.between(1, 4));
      return space === "uniform" && (type.size / type.parts.length) % 16 !== 0 ? type.parts[0].type : type;
    }
    const known = this.#structs.filter((type) => leavesOf(type).length < 16);
    return space === "own" && known.length > 0 && random.chance(0.6) ? random.pick(known) : this.struct(space, depth);
  }

  struct(space: Space, depth: number, members = this.#random.between(1, 3)): Type {
    const random = this.#random;
    let [end, align] = [0, 1];
    const lines: string[] = [];
    const parts = times(members, (index) => {
      const type = this.any(space, depth - 1);
      const step = space === "uniform" && !type.element ? 16 : 1;
      const ownAlign = roundUp(type.align * random.pick([1, 1, 1, 1, 2, 4]), step);
      const ownSize = roundUp(type.size + random.pick([0, 0, 0, 0, 4, 20]), step);
      const attributes = [ownAlign > type.align && `@align(${ownAlign}) `, ownSize > type.size && `@size(${ownSize}) `];
      lines.push(`${attributes.filter(Boolean).join("")}m${index}: ${type.text}`);
      const offset = roundUp(end, ownAlign);
      [end, align] = [offset + ownSize, Math.max(align, ownAlign)];
      return { type, offset };
    });
    const type: Type = { kind: "struct", text: `S${this.#structs.length}`, align, size: roundUp(end, align), parts };
    this.#structs.push(type);
    this.declarations.push(`struct ${type.text} { ${lines.join(", ")} }`);
    return type;
  }
}
