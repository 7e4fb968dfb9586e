import type { Code } from "../code.js";
import type { Loaded } from "../terms.js";
import type { Type } from "../types.js";
import { BIT_FUNCTIONS, bitcast } from "./bits.js";
import { bufferLength, bufferView } from "./buffer-views.js";
import { GEOMETRY_FUNCTIONS } from "./geometry.js";
import { MEMORY_FUNCTIONS } from "./memory.js";
import { NUMBER_FUNCTIONS } from "./numbers.js";
import { applyOverloads, type Table } from "./overloads.js";
import { SUBGROUP_FUNCTIONS } from "./subgroups.js";

export interface Callable {
  readonly call: (code: Code, args: readonly Loaded[], name: string) => Loaded | undefined;
  /** Whether it is a mistake to call it as a statement. */
  readonly mustUse: boolean;
}

function fromTable(table: Table, extension?: string): [string, Callable][] {
  return Object.entries(table).map(([name, overloads]) => {
    const call: Callable["call"] = (code, args) => {
      if (extension) code.require(extension, name);
      return applyOverloads(code, name, overloads, args);
    };
    return [name, { call, mustUse: true }];
  });
}

export const BUILTINS: ReadonlyMap<string, Callable> = new Map([
  ...fromTable({ ...NUMBER_FUNCTIONS, ...GEOMETRY_FUNCTIONS, ...BIT_FUNCTIONS }),
  ...fromTable(SUBGROUP_FUNCTIONS, "subgroups"),
  ...Object.entries({ ...MEMORY_FUNCTIONS, bufferLength }).map(
    ([name, call]) => [name, { call, mustUse: !name.startsWith("atomic") }] as const,
  ),
]);

/** Those that take a type in angle brackets. */
export const TYPED_BUILTINS = new Map<
  string,
  (code: Code, type: Type, args: readonly Loaded[], name: string) => Loaded
>([
  ["bitcast", bitcast],
  ["bufferView", bufferView],
  ["bufferArrayView", bufferView],
]);
