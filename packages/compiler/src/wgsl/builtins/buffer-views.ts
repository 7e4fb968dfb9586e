import { constant } from "../../ir/evaluate.js";
import type { Value } from "../../ir/ir.js";
import type { Code } from "../code.js";
import { concretize } from "../conversions.js";
import { indexBy } from "../places.js";
import { data, describeTypes, knownParts, type Loaded, type MemoryPlace, type Pointer } from "../terms.js";
import { type BufferType, hasAtomic, isSizedBy, runtimeArrayOf, scalarsWithin, type Type, U32 } from "../types.js";

// A `buffer` is bytes without a type, which a shader looks at through pointers of the types that it chooses.

type BufferPointer = Pointer & { readonly type: BufferType; readonly place: MemoryPlace };

function isBufferPointer(value: Loaded | undefined): value is BufferPointer {
  return value?.kind === "pointer" && value.type.kind === "buffer";
}

function bytesOf({ type, place }: BufferPointer): Value {
  return type.sizedBy === "runtime" ? place.length! : constant("u32", type.size);
}

/** An argument may point to a larger buffer than its parameter does. Any other argument is left as it is. */
export function narrowBuffer(value: Loaded, parameter: Type): Loaded {
  if (!isBufferPointer(value) || parameter.kind !== "pointer" || parameter.target.kind !== "buffer") return value;
  const type = parameter.target;
  const isSmaller = type.sizedBy === "constant" && value.type.sizedBy === "constant" && type.size < value.type.size;
  if (!isSmaller && type.sizedBy !== "runtime") return value;
  return { ...value, type, place: { ...value.place, length: bytesOf(value) } };
}

export function bufferLength(code: Code, args: readonly Loaded[]): Loaded {
  if (args.length === 1 && isBufferPointer(args[0])) return data(U32, [bytesOf(args[0])]);
  return code.fail(`bufferLength takes a pointer to a buffer, but is given ${describeTypes(args)}.`);
}

/** `bufferView` and `bufferArrayView`. A view that does not fit in its buffer reads as zeros, and cannot be written. */
export function bufferView(code: Code, type: Type, args: readonly Loaded[], name: string): Loaded {
  const [source, ...numbers] = args.map((arg) => concretize(code, arg));
  const isSized = name === "bufferArrayView";
  const integers = numbers.filter((arg) => arg.kind === "data").filter((arg) => /^[iu]32$/.test(arg.type.name));
  if (!isBufferPointer(source) || numbers.length !== (isSized ? 2 : 1) || integers.length < numbers.length) {
    const wanted = isSized ? ", an offset and a size" : " and an offset";
    return code.fail(`${name} takes a pointer to a buffer${wanted}, but is given ${describeTypes(args)}.`);
  }
  checkViewable(code, type, source, isSized);
  checkExtent(code, type, source.type, ...integers.map((arg) => knownParts(arg)?.[0].value));

  const [offset, size] = integers.map(({ parts }) => code.bitcast("u32", parts[0]));
  const start = code.op("and", offset, -type.align);
  const rest = code.op("sub", bytesOf(source), code.op("min", start, bytesOf(source)));
  let guard = code.op("le", type.size, size ?? rest);
  if (size) guard = code.op("and", guard, code.op("le", size, rest));
  const address = { ...indexBy(source.place.address, code.op("div", start, type.align), type.align), guard };
  const array = runtimeArrayOf(type);
  const length =
    array && code.op("select", guard, code.op("div", code.op("sub", size ?? rest, array.offset), array.stride), 0);
  return { ...source, type, place: { address, length } };
}

function checkViewable(code: Code, type: Type, { space }: Pointer, needsArray: boolean): void {
  const scalars = scalarsWithin(type);
  if (scalars.length === 0 || scalars.includes("bool") || hasAtomic(type) || isSizedBy(type, "override")) {
    code.fail(`A buffer cannot be viewed as ${type.name}.`);
  }
  if (needsArray && !runtimeArrayOf(type)) code.fail(`bufferArrayView needs a runtime-sized array, not ${type.name}.`);
  // Nothing tells whoever binds the buffer that it would have to start at a multiple of eight bytes.
  if (space !== "workgroup" && scalars.includes("f64")) code.unsupported(`A ${space} buffer cannot be viewed as f64.`);
}

/** Checks the offset and the size, as far as they are known before run time. */
function checkExtent(code: Code, type: Type, buffer: BufferType, ...[offset = 0, size]: (number | undefined)[]): void {
  if (offset < 0 || offset % type.align !== 0) code.reject(`${type.name} cannot start at the offset ${offset}.`);
  if (
    size !== undefined &&
    (size < type.size || (size - runtimeArrayOf(type)!.offset) % runtimeArrayOf(type)!.stride)
  ) {
    code.reject(`${type.name} cannot have the size ${size}.`);
  }
  if (code.knowsSize(buffer) && offset + (size ?? type.size) > buffer.size) {
    code.reject(`${type.name} at the offset ${offset} does not fit in ${buffer.name}.`);
  }
}
