import { toHalfBits } from "@millrace/base";
import type { Constant, Kernel, OwnMemory, Statement } from "../ir/ir.js";
import { type Body, mapStatements, visit } from "../ir/walk.js";
import { keyOf } from "./facts.js";
import { isAccess, overlap, privateId, scalarsOf } from "./promote.js";

/** The constant for each byte offset at which a scalar starts. */
type Contents = Map<number, Constant>;

/**
 * Turns into constant memory each private one in which every place only ever receives one constant. It does not matter
 * where the stores are, since private memory holds nothing before them. It returns the same kernel if there is none.
 */
export function shareTables(kernel: Kernel): Kernel {
  const tables = findTables(kernel);
  if (tables.size === 0) return kernel;

  const memories = new Map(kernel.memories.map((memory) => [memory.id, memory]));
  for (const [id, contents] of tables) memories.set(id, constantMemory(memories.get(id)!, contents));
  const body = mapStatements(kernel.body, (statement): Statement | Body => {
    if (!isAccess(statement)) return statement;
    const id = privateId(statement);
    const contents = tables.get(id);
    if (!contents) return statement;
    if (statement.kind === "store") return [];
    const { to, address } = statement;
    const known = scalarsOf(statement).map(({ offset }) => contents.get(offset)!);
    if (address.terms.length > 0 || address.guard || to.some(({ type }, place) => known[place]?.type !== type)) {
      return { ...statement, address: { ...address, memory: memories.get(id)! } };
    }
    return to.map((register, place) => ({ kind: "assign", to: register, operation: "move", operands: [known[place]] }));
  });
  return { ...kernel, body, memories: [...memories.values()] };
}

function findTables(kernel: Kernel): Map<number, Contents> {
  const tables = new Map<number, Contents>();
  for (const { space, id } of kernel.memories) if (space === "private") tables.set(id, new Map());
  visit(kernel.body, (statement) => {
    if (statement.kind !== "store") return;
    const id = privateId(statement);
    const contents = tables.get(id);
    if (!contents) return;
    if (statement.address.terms.length > 0) tables.delete(id);
    for (const { offset, value } of scalarsOf(statement)) {
      if (value.kind === "constant" && keyOf(contents.get(offset) ?? value) === keyOf(value))
        contents.set(offset, value);
      else tables.delete(id);
    }
  });
  for (const [id, contents] of tables) if (overlap(contents)) tables.delete(id);
  return tables;
}

function constantMemory({ id, bytes }: OwnMemory, contents: Contents): OwnMemory {
  const view = new DataView(new ArrayBuffer(Math.ceil(bytes / 4) * 4));
  for (const [offset, { type, value }] of contents) {
    if (type === "f64") view.setFloat64(offset, value, true);
    else if (type === "f32") view.setFloat32(offset, value, true);
    else if (type === "f16") view.setUint16(offset, toHalfBits(value), true);
    else view.setUint32(offset, value, true);
  }
  return { space: "constant", id, bytes, words: [...new Uint32Array(view.buffer)] };
}
