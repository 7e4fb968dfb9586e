import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { types } from "node:util";
import {
  checkKeys,
  checkOneOf,
  checkOptional,
  ELEMENT_TYPES,
  type ElementType,
  elementTypeOf,
  fillPattern,
  fitsType,
  invalid,
  isArrayOf,
  isRecord,
  type Shape,
  show,
  volume,
} from "@millrace/base";
import { endpointOf, type FillStore, Replica, type Store } from "@millrace/memory";
import { Operand, setLoan } from "@millrace/scheduler";
import type { DataSource, FileSource, FillSource } from "../types/buffer.js";
import type { Context } from "./context.js";
import { checkBufferShape } from "./shape-rules.js";

const ARRAYS =
  "a Float32Array, Int32Array, Uint32Array, Int16Array, Int8Array, Uint8Array, Float64Array or (for f16 bits) Uint16Array";
/** Nearly every buffer starts with this fill, and working out a pattern allocates. */
const ZEROS: FillStore = { kind: "fill", pattern: [0, 0] };

export function createOperand(context: Context, given: unknown): Operand {
  const source = ArrayBuffer.isView(given) ? { data: given } : given;
  if (!isRecord(source)) throw invalid(`buffer() takes ${ARRAYS}, or an object, not ${show(source)}`);
  checkOptional(source.name, "string", "a buffer's name");
  if (source.file !== undefined) return fromFile(context, source as unknown as FileSource);
  return source.data === undefined
    ? fromFill(context, source as unknown as FillSource)
    : fromData(context, source as unknown as DataSource);
}

export function checkPath(path: unknown, what: string): string {
  if (path instanceof URL && path.protocol === "file:") return fileURLToPath(path);
  if (typeof path === "string" && path !== "") return path;
  throw invalid(`${what} must be a path or a file URL, not ${show(path)}`);
}

export function checkFill(type: ElementType, value: unknown, name: string): FillStore {
  if (typeof value !== "number" || !fitsType(value, type))
    throw invalid(`"${name}" is ${type}, so it cannot be filled with ${show(value)}`);
  return Object.is(value, 0) ? ZEROS : { kind: "fill", pattern: fillPattern(type, value) };
}

/** Checks that an array can stand for all of a buffer's values. */
export function checkArray(array: unknown, { name, type, shape }: Operand, what: string): ArrayBufferView {
  if (!isArrayOf(array, type)) throw invalid(`"${name}" is ${type}, so ${what} cannot be ${show(array)}`);
  const { length } = array as Uint8Array;
  if (length !== volume(shape)) {
    throw invalid(
      `"${name}" has shape [${shape.join(", ")}], so ${what} must have ${volume(shape)} elements, not ${length}`,
    );
  }
  return array as ArrayBufferView;
}

/** Gives a new operand a copy of the array: in the program's memory, or on its disk if there is no room right now. */
export function storeCopy({ core, engine, hostRoom }: Context, operand: Operand, array: ArrayBufferView): void {
  const { residency } = core;
  const { memory } = residency.programHost;
  const block = residency.eviction.blockIn(memory, operand, "now");
  try {
    if (typeof block === "string") throw residency.outOfMemory(operand.bytes, memory, `"${operand.name}"`);
    engine.copyIn(array, endpointOf(block).region, operand.type, operand.name);
    block.moveTo("valid");
    hostRoom.noteCopiedIn(operand.bytes);
    if (block.space !== memory) memory.counters.spilled += operand.bytes;
  } finally {
    if (typeof block !== "string" && block.state !== "valid") block.invalidate();
    // Making room may have started write-backs.
    if (core.isBusy) engine.requestPump();
  }
}

function checkShape(shape: unknown): Shape {
  checkBufferShape(shape);
  return [...shape];
}

function fromFill(context: Context, source: FillSource): Operand {
  checkKeys(source, ["type", "shape", "fill", "name"], "a buffer without data or file");
  const type = checkOneOf(source.type, ELEMENT_TYPES, "a buffer's type");
  const name = source.name ?? context.nextBufferName();
  return blankOperand(context, name, type, checkShape(source.shape), checkFill(type, source.fill ?? 0, name));
}

export function blankOperand(context: Context, name: string, type: ElementType, shape: Shape, fill = ZEROS): Operand {
  const operand = new Operand(name, type, shape);
  operand.origin = fill;
  context.hostRoom.notePromised(operand.bytes);
  return operand;
}

function fromData(context: Context, source: DataSource): Operand {
  checkKeys(source, ["data", "shape", "type", "borrow", "name"], "a buffer with data");
  checkOptional(source.borrow, "boolean", "borrow");
  const { data, borrow } = source;
  const own = elementTypeOf(data);
  if (!own) throw invalid(`a buffer's data must be ${ARRAYS}, not ${show(data)}`);
  const type = checkOneOf(source.type ?? own, ELEMENT_TYPES, "a buffer's type");
  const operand = new Operand(source.name ?? context.nextBufferName(), type, checkShape(source.shape ?? [data.length]));
  checkArray(data, operand, "its data");
  if (!borrow) {
    storeCopy(context, operand, data);
    return operand;
  }
  if (!types.isSharedArrayBuffer(data.buffer)) {
    throw invalid(`"${operand.name}" can borrow only an array on a SharedArrayBuffer, which other threads can reach`);
  }
  const { arena, release } = context.engine.borrow(data.buffer);
  Replica.borrow(operand, context.core.residency.programHost.memory, {
    kind: "memory",
    arena,
    offset: data.byteOffset,
  });
  setLoan(operand, { array: data, onReturned: release });
  return operand;
}

function fromFile(context: Context, source: FileSource): Operand {
  checkKeys(source, ["file", "key", "type", "name"], "a buffer with a file");
  checkOptional(source.key, "string", "a buffer's key");
  const type = source.type === undefined ? undefined : checkOneOf(source.type, ELEMENT_TYPES, "a buffer's type");
  const { files } = context;
  const path = resolve(checkPath(source.file, "a buffer's file"));
  files.checkNotSaving(path);
  const file = files.system.open(path, type, source.key);
  const { stamp, rawOffset: offset } = file;
  const name = source.name ?? (source.key === undefined ? basename(path) : `${basename(path)}:${source.key}`);
  const operand = new Operand(name, file.type, checkShape(file.shape));
  const origin: Store = offset === undefined ? { kind: "encoded", file } : { kind: "file", path, offset, stamp };
  operand.origin = origin;
  setLoan(operand, { file: origin, onReturned: files.addReader(file, operand) });
  return operand;
}
