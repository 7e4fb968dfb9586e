import type { ElementType } from "@millrace/runtime";

/** The types that shaders compute in. */
export const WIDE_TYPES = ["f32", "f64", "i32", "u32"] as const;
export const ALL_TYPES = [...WIDE_TYPES, "f16", "u8", "i8", "u16", "i16"] as const;
export const INDEX_TYPES = ["i32", "u32"] as const;

export type WideType = (typeof WIDE_TYPES)[number];

export function bitsOf(type: ElementType): number {
  return Number(type.slice(1));
}

export function isFloat(type: string): boolean {
  return type[0] === "f";
}

/** Whether WGSL sees several of its elements as one word. */
export function isPacked(type: ElementType): boolean {
  return !isFloat(type) && bitsOf(type) < 32;
}

export function widened(type: ElementType): WideType {
  return type === "f64" ? type : (`${type[0]}32` as WideType);
}

/** In WGSL, an element of the buffer called `name`, widened. */
export function element(name: string, type: ElementType, index: string): string {
  if (!isPacked(type)) return `${widened(type)}(${name}[${index}])`;
  const [bits, perWord] = [bitsOf(type), 32 / bitsOf(type)];
  const word = `bitcast<${widened(type)}>(${name}[(${index}) / ${perWord}u])`;
  return `extractBits(${word}, (${index}) % ${perWord}u * ${bits}u, ${bits}u)`;
}
