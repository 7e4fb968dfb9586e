import { fold } from "../ir/evaluate.js";
import type { Constant, Kernel, Region, Statement, Value } from "../ir/ir.js";
import { assignedIn, bodiesOf, type Body, mapBodies, visit } from "../ir/walk.js";

/** How many statements a loop may become. */
const SMALL_BUDGET = 128;

/** The same, if that gives constant addresses to a private array, which may then move to registers. */
const LARGE_BUDGET = 4096;

/** A larger array would not fit in a card's registers. */
const REGISTER_BYTES = 1024;

/** No loop is unrolled once a kernel has this many statements. */
const KERNEL_BUDGET = 32768;

/**
 * Unrolls the innermost loops that are short and go round a constant number of times. It returns the same kernel if
 * there are none. The copies share their statements and labels, so `propagate` must come next.
 *
 * The loop itself stays behind its copies, for `propagate` to find unreachable. So the count need not be trusted.
 */
export function unroll(kernel: Kernel): Kernel {
  let { nextId } = kernel;
  let room = KERNEL_BUDGET - sizeOf(kernel.body);

  const rewrite = (body: Body): Body => {
    const before = new Rehearsal();
    let rehearsed = 0;
    return body.map((original, place): Statement => {
      const earlierId = nextId;
      const statement = mapBodies(original, rewrite);
      if (statement.kind !== "loop" || nextId > earlierId) return statement;
      before.run(body.slice(rehearsed, place));
      rehearsed = place;
      const count = countRounds(statement, before, room);
      if (count === 0) return statement;
      room -= count * sizeOf(statement.body);
      const copies = Array.from({ length: count }, () => statement.body).flat();
      return { ...statement, kind: "block", body: [...copies, { ...statement, label: nextId++ }] };
    });
  };
  const body = rewrite(kernel.body);
  return nextId === kernel.nextId ? kernel : { ...kernel, body, nextId };
}

function sizeOf(body: Body): number {
  let size = 0;
  visit(body, () => size++);
  return size;
}

/** How many times the loop's body starts, or 0 if that is unknown or too many. */
function countRounds({ body }: Region, before: Rehearsal, room: number): number {
  const rehearsal = new Rehearsal(before);
  const size = Math.max(sizeOf(body), 1);
  for (let rounds = 0; rounds * size <= Math.min(room, rehearsal.budget); rounds++) {
    if (!rehearsal.run(body)) return rounds + 1;
  }
  return 0;
}

/** Runs statements on what is known to be constant. */
class Rehearsal {
  budget = SMALL_BUDGET;
  /** `undefined` hides what the earlier rehearsal knows. */
  readonly #constants = new Map<number, Constant | undefined>();
  readonly #earlier: Rehearsal | undefined;

  constructor(earlier?: Rehearsal) {
    this.#earlier = earlier;
  }

  /** Returns false if it is sure to come to an exit. */
  run(body: Body): boolean {
    return body.every((statement) => this.#step(statement));
  }

  #read(value: Value): Value {
    if (value.kind !== "register") return value;
    if (this.#earlier && !this.#constants.has(value.id)) return this.#earlier.#read(value);
    return this.#constants.get(value.id) ?? value;
  }

  #step(statement: Statement): boolean {
    if (statement.kind === "exit") return false;
    if (statement.kind === "assign") {
      const { to, operation, operands } = statement;
      const values = operands.map((operand) => this.#read(operand));
      this.#constants.set(to.id, fold(operation, to.type, values));
      return true;
    }
    if (statement.kind === "if") {
      const condition = this.#read(statement.condition);
      if (condition.kind === "constant")
        return this.run(condition.value ? statement.consequent : statement.alternative);
    }
    if ("address" in statement) {
      const { memory, terms } = statement.address;
      const fitsRegisters = memory.space === "private" && memory.bytes <= REGISTER_BYTES;
      if (fitsRegisters && terms.some(({ index }) => this.#read(index).kind === "constant")) this.budget = LARGE_BUDGET;
    }
    // What may or may not run is rehearsed only for its addresses.
    const changed = [...assignedIn([statement]).keys()];
    const forget = (): void => changed.forEach((id) => this.#constants.set(id, undefined));
    forget();
    for (const body of bodiesOf(statement)) {
      this.run(body);
      forget();
    }
    return true;
  }
}
