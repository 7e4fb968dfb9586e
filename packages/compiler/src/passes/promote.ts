import { Builder } from "../ir/builder.js";
import { BYTES, type Kernel, type Load, type Register, type Statement, type Store, type Value } from "../ir/ir.js";
import { mapStatements, visit } from "../ir/walk.js";

/** The register for each byte offset at which a scalar starts. */
type Slots = Map<number, Register>;

/** Moves to registers each private memory whose addresses are all constant. It returns the same kernel if none is. */
export function promote(kernel: Kernel): Kernel {
  const builder = new Builder(kernel.nextId);
  const memories = findSlots(kernel, builder);
  if (memories.size === 0) return kernel;

  // The memory may be stored to on only some paths, and a register must be assigned on all.
  for (const slots of memories.values()) for (const slot of slots.values()) builder.assign(slot, 0);
  const body = mapStatements(kernel.body, (statement) => {
    if (!isAccess(statement)) return statement;
    const slots = memories.get(privateId(statement));
    return slots ? builder.collect(() => access(builder, statement, slots)) : statement;
  });
  return {
    ...kernel,
    body: [...builder.statements, ...body],
    memories: kernel.memories.filter(({ id }) => !memories.has(id)),
    nextId: builder.nextId,
  };
}

export function isAccess(statement: Statement): statement is Load | Store {
  return statement.kind === "load" || statement.kind === "store";
}

export function privateId({ address: { memory } }: Load | Store): number {
  return memory.space === "private" ? memory.id : -1;
}

export function scalarsOf(statement: Load | Store): { offset: number; value: Value }[] {
  const values = statement.kind === "load" ? statement.to : statement.values;
  return values.map((value, place) => ({ offset: statement.address.offset + place * BYTES[value.type], value }));
}

function findSlots(kernel: Kernel, builder: Builder): Map<number, Slots> {
  const memories = new Map<number, Slots>();
  for (const { space, id } of kernel.memories) if (space === "private") memories.set(id, new Map());
  visit(kernel.body, (statement) => {
    if (!isAccess(statement)) return;
    const id = privateId(statement);
    const slots = memories.get(id);
    if (!slots) return;
    if (statement.address.terms.length > 0) memories.delete(id);
    for (const { offset, value } of scalarsOf(statement)) {
      if (!slots.has(offset)) slots.set(offset, builder.register(value.type));
      if (slots.get(offset)!.type !== value.type) memories.delete(id);
    }
  });
  for (const [id, slots] of memories) if (overlap(slots)) memories.delete(id);
  return memories;
}

export function overlap(slots: ReadonlyMap<number, Value>): boolean {
  const inOrder = [...slots].sort(([a], [b]) => a - b);
  return inOrder.slice(1).some(([offset], place) => inOrder[place][0] + BYTES[inOrder[place][1].type] > offset);
}

function access(builder: Builder, statement: Load | Store, slots: Slots): void {
  const { guard } = statement.address;
  for (const [place, { offset, value }] of scalarsOf(statement).entries()) {
    const slot = slots.get(offset)!;
    if (statement.kind === "load")
      builder.assign(statement.to[place], guard ? builder.op("select", guard, slot, 0) : slot);
    else builder.assign(slot, guard ? builder.op("select", guard, value, slot) : value);
  }
}
