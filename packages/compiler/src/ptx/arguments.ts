import type { PtxBinding } from "../compiled.js";
import type { BoundMemory } from "../ir/ir.js";

/** The name of the entry's one parameter, whose layout `PtxKernel` describes. */
export const ARGUMENTS = "args";
export const GROUPS_AT = 0;
export const FIRST_GROUP_AT = 12;
const BINDINGS_AT = 24;
/** How far after a binding's address its length is. */
export const LENGTH_AFTER = 8;
/** The most that one instruction loads or stores. Every memory starts at a multiple of it. */
export const WIDEST_ACCESS = 16;

export function roundUp(bytes: number, multiple: number): number {
  return Math.ceil(bytes / multiple) * multiple;
}

/** The layout of a kernel's block of arguments. */
export class Arguments {
  readonly bindings: readonly PtxBinding[];
  readonly bytes: number;
  readonly #byValue: readonly number[];

  constructor(memories: readonly BoundMemory[], byValue: readonly number[]) {
    this.#byValue = byValue;
    let end = BINDINGS_AT;
    this.bindings = memories.map((memory) => {
      const [alignment, bytes] = this.isByValue(memory) ? [WIDEST_ACCESS, memory.bytes] : [8, LENGTH_AFTER + 4];
      const at = roundUp(end, alignment);
      end = at + bytes;
      return { ...memory, at };
    });
    this.bytes = roundUp(end, WIDEST_ACCESS);
  }

  isByValue({ space, group, binding }: BoundMemory): boolean {
    return space === "uniform" && group === 0 && this.#byValue.includes(binding);
  }

  at(memory: BoundMemory): number {
    return this.bindings.find(({ group, binding }) => group === memory.group && binding === memory.binding)!.at;
  }
}
