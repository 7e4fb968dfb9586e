import { Builder } from "../ir/builder.js";
import type { Kernel } from "../ir/ir.js";
import { mapStatements, readsOf, visit } from "../ir/walk.js";

/**
 * Loads as integers the `f32` values of which only the bits are wanted. In JavaScript that saves a trip through memory,
 * and keeps a NaN's payload. It returns the same kernel if there are none.
 */
export function loadBits(kernel: Kernel): Kernel {
  const cast = new Set<number>();
  const usedAsFloat = new Set<number>();
  visit(kernel.body, (statement) => {
    const uses = statement.kind === "assign" && statement.operation === "bitcast" ? cast : usedAsFloat;
    for (const value of readsOf(statement)) if (value.kind === "register" && value.type === "f32") uses.add(value.id);
  });
  if (cast.size === 0) return kernel;

  const builder = new Builder(kernel.nextId);
  const body = mapStatements(kernel.body, (statement) => {
    if (statement.kind !== "load" || statement.address.memory.space === "private") return statement;
    const floats = statement.to;
    if (!floats.some(({ id }) => cast.has(id)) || floats.some(({ id }) => usedAsFloat.has(id))) return statement;
    return builder.collect(() => {
      const words = floats.map(() => builder.register("u32"));
      builder.emit({ ...statement, to: words });
      for (const [place, to] of floats.entries()) builder.assign(to, builder.bitcast("f32", words[place]));
    });
  });
  return builder.nextId === kernel.nextId ? kernel : { ...kernel, body, nextId: builder.nextId };
}
