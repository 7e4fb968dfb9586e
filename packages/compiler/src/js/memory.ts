import type { Address, Atomic, BoundMemory, Kernel, Load, Memory, ScalarType, Store, Value } from "../ir/ir.js";
import { BYTES } from "../ir/ir.js";
import { expressionOf } from "./operations.js";

const ARRAYS: Record<ScalarType, string> = {
  bool: "Int32Array",
  i32: "Int32Array",
  u32: "Int32Array",
  f16: "Uint16Array",
  f32: "Float32Array",
  f64: "Float64Array",
};

/** The value of a typed array's element. */
function decoded(type: ScalarType, element: string): string {
  if (type === "bool") return `${element} !== 0`;
  return type === "f16" ? `f16OfBits(${element})` : element;
}

/** What to store in a typed array for a value. */
function encoded(type: ScalarType, value: string): string {
  if (type === "bool") return `${value} ? 1 : 0`;
  return type === "f16" ? `f16Bits(${value})` : value;
}

/** Writes a kernel's accesses to memory. Each memory is seen through one typed array for each type that is used in it. */
export class Memories {
  // These map a name to the expression that it stands for. The first two are made in each call, and the last once.
  readonly views = new Map<string, string>();
  readonly lengths = new Map<string, string>();
  readonly own = new Map<string, string>();
  /** By binding. */
  readonly alignments: number[];
  readonly #workgroupBuffers = new Set<string>();

  /** `copies` is how many invocations are under way at a time, and so need private memory of their own. */
  constructor(
    private readonly kernel: Kernel,
    private readonly copies: number,
    private readonly nameOf: (value: Value) => string,
  ) {
    this.alignments = kernel.bindings.map(() => 1);
  }

  length(memory: BoundMemory): string {
    const place = this.#placeOf(memory);
    const { offset = 0, stride = memory.bytes } = memory.array ?? {};
    this.lengths.set(`length${place}`, `(memories[${place}].byteLength - ${offset}) / ${stride} | 0`);
    return `length${place}`;
  }

  /** Statements that zero the workgroup memory that has been accessed. */
  zeroing(): string[] {
    return [...this.#workgroupBuffers].map((bytes) => `${bytes}.fill(0);`);
  }

  load({ to, address }: Load): string {
    const { type } = to[0];
    const loads = to.map((register, place) => {
      return `${this.nameOf(register)} = ${decoded(type, this.#element(address, type, place))};`;
    });
    return this.#guarded(address, loads, to);
  }

  /** A load that leaves its guard to the typed array, and calls `missed` for its zero. */
  unguardedLoad({ to: [to], address }: Load): string {
    return `${this.nameOf(to)} = ${decoded(to.type, `(${this.#element(address, to.type, 0)} ?? missed())`)};`;
  }

  store({ values, address }: Store): string {
    const { type } = values[0];
    const stores = values.map((value, place) => {
      return `${this.#element(address, type, place)} = ${encoded(type, this.nameOf(value))};`;
    });
    return this.#guarded(address, stores, []);
  }

  /** One thread runs the whole grid, so a plain access is atomic. */
  atomic({ to, operation, operands, address }: Atomic): string {
    const element = this.#element(address, to.type, 0);
    const [a, b] = operands.map(this.nameOf);
    const update = (): string => {
      if (operation === "load") return "";
      if (operation === "store" || operation === "exchange") return `${element} = ${a};`;
      if (operation === "compareExchange") return `if (old === ${a}) ${element} = ${b};`;
      if (to.type === "f64" && operation !== "add") return `${element} = Math.${operation}(old, ${a});`;
      return `${element} = ${expressionOf(operation, to.type, to.type, ["old", a])};`;
    };
    return this.#guarded(address, [`old = ${element};`, update(), `${this.nameOf(to)} = old;`], [to]);
  }

  #guarded(address: Address, accesses: readonly string[], results: readonly Value[]): string {
    const text = accesses.join(" ");
    if (!address.guard) return text;
    const zeroes = results.map((result) => `${this.nameOf(result)} = ${result.type === "bool" ? "false" : 0};`);
    return `if (${this.nameOf(address.guard)}) { ${text} }${zeroes.length > 0 ? ` else { ${zeroes.join(" ")} }` : ""}`;
  }

  /** The element at `place` within an access. The first keeps its index in `at` for the others. */
  #element({ memory, offset, terms }: Address, type: ScalarType, place: number): string {
    const view = this.#view(memory, type);
    if (place > 0) return `${view}[at + ${place} | 0]`;
    const bytes = BYTES[type];
    const scaled = (index: string, stride: number): string => {
      return stride === bytes ? index : `Math.imul(${index}, ${stride / bytes})`;
    };
    const parts = terms.map(({ index, stride }) => scaled(this.nameOf(index), stride));
    if (memory.space === "private" && this.copies > 1) parts.push(scaled("invocation", padded(memory.bytes)));
    if (offset > 0 || parts.length === 0) parts.push(String(offset / bytes));
    return `${view}[at = ${parts.join(" + ")}${parts.length > 1 ? " | 0" : ""}]`;
  }

  #view(memory: Memory, type: ScalarType): string {
    const [array, bytes] = [ARRAYS[type], BYTES[type]];
    if ("binding" in memory) {
      const place = this.#placeOf(memory);
      this.alignments[place] = Math.max(this.alignments[place], bytes);
      const given = `memories[${place}]`;
      const name = `bound${place}${array}`;
      this.views.set(name, `new ${array}(${given}.buffer, ${given}.byteOffset, ${given}.byteLength / ${bytes})`);
      return name;
    }
    const name = `own${memory.id}`;
    const size = padded(memory.bytes) * (memory.space === "private" ? this.copies : 1);
    if (!this.own.has(name)) this.own.set(name, memory.words ? table(memory.words) : `new Uint8Array(${size})`);
    this.own.set(name + array, `new ${array}(${name}.buffer)`);
    if (memory.space === "workgroup") this.#workgroupBuffers.add(name);
    return name + array;
  }

  #placeOf({ group, binding }: BoundMemory): number {
    return this.kernel.bindings.findIndex((each) => each.group === group && each.binding === binding);
  }
}

/** An even number of words can be seen as elements of every type. */
function table(words: readonly number[]): string {
  return `new Uint32Array([${words.join(", ")}${words.length % 2 ? ", 0" : ""}])`;
}

/** Rounds up to whole elements of every type. */
function padded(bytes: number): number {
  return Math.ceil(bytes / 8) * 8;
}
