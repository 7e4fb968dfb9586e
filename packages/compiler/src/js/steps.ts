import type { Register, Statement, Subgroup } from "../ir/ir.js";
import { assignedIn, type Body, readsOf, visit, writesOf } from "../ir/walk.js";
import { meetsOthers } from "./once.js";

// One thread runs all the invocations of a workgroup, so none of them can wait for the others. The body is therefore
// cut into steps at every barrier and subgroup operation, and each step is a loop over the invocations.
//
// Every invocation notes the number of the step that it takes next, and a step runs only those that are waiting for
// it. Steps come in the order of the source, so invocations that part ways meet again where their paths join. That is
// what subgroup operations need.

/** Statements that an invocation runs without meeting the others. It goes on to the step with the next number. */
export interface Step {
  readonly kind: "step";
  readonly number: number;
  /** What runs first, once for all. If there is any, either all invocations are waiting for this step, or none is. */
  readonly once: Body;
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

/** Whether it can jump to a label outside itself. */
export function canLeave(whole: Statement): boolean {
  const labels = new Set<number>();
  let leaves = false;
  visit([whole], (statement) => {
    if (statement.kind === "exit") leaves ||= !labels.has(statement.label);
    else if ("label" in statement) labels.add(statement.label);
  });
  return leaves;
}

/** A body, cut into steps. */
export class Steps {
  readonly all: Step[] = [];
  /** For the label of each region that was cut, the step that follows the region. */
  readonly targets = new Map<number, number>();
  #stages: Stage[] = [];
  #open: { receives?: Subgroup; once: Statement[]; body: Statement[] } = { once: [], body: [] };
  /** The ids of the registers that the open step's body reads, and whether an invocation may leave that early. */
  #read = new Set<number>();
  #mayHaveLeft = false;

  constructor(
    body: Body,
    private nextLabel: number,
    private readonly runOnce: ReadonlySet<Statement>,
  ) {
    this.#add(body);
    this.#cut();
  }

  get stages(): readonly Stage[] {
    return this.#stages;
  }

  #add(body: Body): void {
    for (const statement of body) {
      if (this.runOnce.has(statement)) this.#addOnce(statement);
      else if (!meetsOthers(statement)) this.#addForEach(statement);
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

  #addForEach(statement: Statement): void {
    this.#open.body.push(statement);
    this.#mayHaveLeft ||= canLeave(statement);
    visit([statement], (inner) => {
      for (const value of readsOf(inner)) if (value.kind === "register") this.#read.add(value.id);
    });
  }

  /** It moves ahead of the open step's body, unless that could make a difference. */
  #addOnce(statement: Statement): void {
    const { receives, body } = this.#open;
    const skipsWork = canLeave(statement) && (body.length > 0 || receives);
    const overwrites = [...assignedIn([statement]).keys()].some((id) => this.#read.has(id));
    if (this.#mayHaveLeft || skipsWork || overwrites) this.#cut();
    this.#open.once.push(statement);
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
    const { once, body, receives } = this.#open;
    if (once.length > 0 || body.length > 0 || receives) this.#close({});
  }

  #close({ sends, next = this.all.length + 1 }: Partial<Pick<Step, "sends" | "next">>): void {
    const step: Step = { kind: "step", number: this.all.length, ...this.#open, sends, next };
    this.all.push(step);
    this.#stages.push(step);
    this.#open = { receives: sends, once: [], body: [] };
    [this.#read, this.#mayHaveLeft] = [new Set(), false];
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
