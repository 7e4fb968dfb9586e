// How a leaf is told where a block lies in its buffer. Workers load this module, so it imports only types and `View`.
import type { Block } from "./block.js";
import { type Floats, View } from "./cpu/view.js";

/** The index of the block's first entry, and the distances to the entry below it and to the entry on its right. */
export type Placement<Name extends string, Value = number> = Record<`${Name}${"Start" | "Down" | "Across"}`, Value>;

function named<Name extends string, Value>(
  name: Name,
  start: Value,
  down: Value,
  across: Value,
): Placement<Name, Value> {
  return { [`${name}Start`]: start, [`${name}Down`]: down, [`${name}Across`]: across } as Placement<Name, Value>;
}

/** The declarations of the parameters that place the block called `name`. */
export function placementParams<Name extends string>(name: Name): Placement<Name, "u32"> {
  return named(name, "u32", "u32", "u32");
}

/** The values of those parameters. */
export function placementOf<Name extends string>(name: Name, block: Block): Placement<Name> {
  return named(name, block.start, block.rowStride, block.columnStride);
}

/** In WGSL, the index of one of the block's entries. */
export function placedIndex(name: string, row: string, column: string): string {
  return `params.${name}Start + ${row} * params.${name}Down + ${column} * params.${name}Across`;
}

/** In a CPU body, the block itself. */
export function placedView<Name extends string>(
  name: Name,
  params: NoInfer<Placement<Name>>,
  data: Floats,
  rows: number,
  columns: number,
): View {
  const [start, down, across] = [params[`${name}Start`], params[`${name}Down`], params[`${name}Across`]];
  return across === 1
    ? View.block(data, down, start, rows, columns)
    : View.block(data, across, start, columns, rows).transposed();
}
