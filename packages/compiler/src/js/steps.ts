import type { Register, Statement, Subgroup } from "../ir/ir.js";
import { type Body, bodiesOf, readsOf, visit, writesOf } from "../ir/walk.js";

// One thread runs all the invocations of a workgroup, so none of them can wait for the others. The body is therefore
// cut into steps at every barrier and subgroup operation, and each step is a loop over the invocations.
//
// Every invocation notes the number of the step that it takes next, and a step runs only those that are waiting for
// it. Steps come in the order of the source, so invocations that part ways meet again where their paths join. That is
// what subgroup operations need, and it means that nothing here has to know which conditions are uniform.

/** Statements that an invocation runs without meeting the others. It goes on to the step with the next number. */
export interface Step {
  readonly kind: "step";
  readonly number: number;
  /** The exchange that comes just before this step, and whose result it takes. */
  readonly receives?: Subgroup;
  readonly body: Body;
  /** The exchange that comes just after this step, and whose operands it gives. */
  readonly sends?: Subgroup;
  readonly next: number;
}

/** Stages that are run again while any invocation is waiting for the step `first`. */
export interface Repeat {
  readonly kind: "repeat";
  readonly first: number;
  readonly stages: readonly Stage[];
}

export type Stage = Step | Repeat;

function meetsOthers(statement: Statement): boolean {
  if (statement.kind === "barrier" || statement.kind === "subgroup") return true;
  return bodiesOf(statement).some((body) => body.some(meetsOthers));
}

/** A body, cut into steps. */
export class Steps {
  readonly all: Step[] = [];
  /** For the label of each region that was cut, the step that follows the region. */
  readonly targets = new Map<number, number>();
  #stages: Stage[] = [];
  #open: { receives?: Subgroup; body: Statement[] } = { body: [] };

  constructor(
    body: Body,
    private nextLabel: number,
  ) {
    this.#add(body);
    this.#cut();
  }

  get stages(): readonly Stage[] {
    return this.#stages;
  }

  #add(body: Body): void {
    for (const statement of body) {
      if (!meetsOthers(statement)) this.#open.body.push(statement);
      else if (statement.kind === "barrier") this.#cut();
      else if (statement.kind === "subgroup") this.#close({ sends: statement });
      else if (statement.kind === "block") this.#addBlock(statement.label, statement.body);
      else if (statement.kind === "loop") this.#addLoop(statement.label, statement.body);
      else if (statement.kind === "if") {
        const [end, otherwise] = [this.nextLabel++, this.nextLabel++];
        const skip: Statement = { ...statement, consequent: [], alternative: [{ kind: "exit", label: otherwise }] };
        const leave: Body = statement.alternative.length > 0 ? [{ kind: "exit", label: end }] : [];
        this.#addBlock(otherwise, [skip, ...statement.consequent, ...leave]);
        this.#addBlock(end, statement.alternative);
      }
    }
  }

  #addBlock(label: number, body: Body): void {
    this.#add(body);
    this.#cut();
    this.targets.set(label, this.all.length);
  }

  #addLoop(label: number, body: Body): void {
    this.#cut();
    const [outer, first] = [this.#stages, this.all.length];
    this.#stages = [];
    this.#add(body);
    this.#close({ next: first });
    outer.push({ kind: "repeat", first, stages: this.#stages });
    this.#stages = outer;
    this.targets.set(label, this.all.length);
  }

  #cut(): void {
    if (this.#open.body.length > 0 || this.#open.receives) this.#close({});
  }

  #close({ sends, next = this.all.length + 1 }: Partial<Pick<Step, "sends" | "next">>): void {
    const step: Step = { kind: "step", number: this.all.length, ...this.#open, sends, next };
    this.all.push(step);
    this.#stages.push(step);
    this.#open = { receives: sends, body: [] };
  }
}

/** The registers that a step reads, and those that it assigns, by their ids. */
export function registersOf({ receives, body, sends }: Step): Record<"read" | "assigned", Map<number, Register>> {
  const [read, assigned] = [new Map<number, Register>(), new Map<number, Register>()];
  const noteReads = (statement: Statement): void => {
    for (const value of readsOf(statement)) if (value.kind === "register") read.set(value.id, value);
  };
  if (receives) assigned.set(receives.to.id, receives.to);
  visit(body, (statement) => {
    noteReads(statement);
    for (const register of writesOf(statement)) assigned.set(register.id, register);
  });
  if (sends) noteReads(sends);
  return { read, assigned };
}

/** The registers that one step assigns and another uses. Each invocation needs its own copy of them. */
export function savedRegisters(steps: readonly Step[]): Map<number, Register> {
  const uses = steps.map(registersOf);
  const isUsedBeside = (step: number, id: number): boolean =>
    uses.some(({ read, assigned }, other) => other !== step && (read.has(id) || assigned.has(id)));
  return new Map(uses.flatMap(({ assigned }, step) => [...assigned].filter(([id]) => isUsedBeside(step, id))));
}
