import { checkInteger, invalid } from "@millrace/base";
import type { KernelDefinition } from "../types/kernel-definition.js";
import { axisOf, type CompiledExpression, type Expressions, REST } from "./expressions.js";
import { type CheckedSlot, isOutput } from "./slots.js";

export interface DeclaredExtent extends CompiledExpression {
  /** A negative one counts back from the end. */
  readonly axis: number;
  readonly source: string;
}

export interface DeclaredShape {
  readonly slot: number;
  /** As errors show it. */
  readonly text: string;
  /** All its entries but `...`. */
  readonly extents: readonly DeclaredExtent[];
  /** How many entries stand before `...`, or -1 if it has none. */
  readonly restAt: number;
}

/** What a kernel declares of the shapes of the buffers that it is given. */
export interface ShapePlan {
  /** Those of inputs come first, and so are the ones that say what `...` stands for. */
  readonly shapes: readonly DeclaredShape[];
  /** The slots that may be left out. */
  readonly outputs: readonly number[];
  readonly compute: KernelDefinition["outputs"];
}

export function planShapes(
  slots: readonly CheckedSlot[],
  expressions: Expressions,
  compute: ShapePlan["compute"],
): ShapePlan | undefined {
  const computed = slots.find(({ shape }) => shape === "computed");
  if (computed && !compute) throw invalid(`the shape of "${computed.name}" is "computed", which needs outputs()`);
  if (compute && !computed)
    throw invalid('outputs() is for write buffers whose shape is "computed", and there is none');
  const shapes = slots.flatMap(({ name, access, shape }, slot) => {
    if (access === "scratch" || typeof shape !== "object") return [];
    const what = `the shape of "${name}"`;
    const extents = shape.flatMap((entry, at) => {
      if (entry === REST) return [];
      if (typeof entry === "number") checkInteger(entry, 0, Number.MAX_SAFE_INTEGER, `an extent in ${what}`);
      return { ...expressions.compile(entry, what, true), axis: axisOf(shape, at), source: String(entry) };
    });
    if (shape.length - extents.length > 1) throw invalid(`${what} has "${REST}" more than once`);
    return { slot, text: `[${shape.join(", ")}]`, extents, restAt: shape.indexOf(REST) };
  });
  const outputs = [...slots.keys()].filter((slot) => isOutput(slots[slot]));
  shapes.sort((a, b) => Number(outputs.includes(a.slot)) - Number(outputs.includes(b.slot)));
  return shapes.length > 0 || compute ? { shapes, outputs, compute } : undefined;
}
