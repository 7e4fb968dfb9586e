import { BYTES, type Assign, type Atomic, type Load, type Statement, type Store } from "../ir/ir.js";
import { assignedIn, bodiesOf, type Body, findVariables, mapBodies, readsOf, visit, writesOf } from "../ir/walk.js";
import { keyOf } from "../passes/facts.js";

// A card reaches its bandwidth only if each thread has several loads under way at once. The assembler moves no load
// above a branch, so this does.

/** Each scalar that is loaded early occupies a register until it is used. */
const MAX_SCALARS = 32;

/** Moves loads from buffers, with the arithmetic of their addresses, as far up as they are sure to be reached. */
export function hoistLoads(whole: Body): Body {
  const variables = findVariables(whole);
  const rewrite = (body: Body): Body => {
    const stretches = [new Stretch(variables)];
    for (const statement of body.flatMap((original) => peel(mapBodies(original, rewrite)))) {
      stretches.at(-1)!.add(statement);
      if (endsStretch(statement, [])) stretches.push(new Stretch(variables));
    }
    return stretches.flatMap((stretch) => stretch.statements);
  };
  return rewrite(whole);
}

/** Moves the straight code at the start of a block to before it. */
function peel(statement: Statement): Body {
  if (statement.kind !== "block") return [statement];
  const { body } = statement;
  const end = body.findIndex(({ kind }) => kind !== "assign" && kind !== "load");
  return end < 0 ? body : [...body.slice(0, end), { ...statement, body: body.slice(end) }];
}

function leaves(statement: Statement, label: number): boolean {
  if (statement.kind === "exit") return statement.label === label;
  return bodiesOf(statement).some((body) => body.some((inner) => leaves(inner, label)));
}

/**
 * Whether it holds a barrier, an endless loop, or an exit from a region other than its own and those with these labels.
 * A later load may have lost its bounds check because of either of the last two.
 */
function endsStretch(statement: Statement, labels: readonly number[]): boolean {
  if (statement.kind === "barrier" || (statement.kind === "loop" && !leaves(statement, statement.label))) return true;
  if (statement.kind === "exit") return !labels.includes(statement.label);
  const within = "body" in statement ? [...labels, statement.label] : labels;
  return bodiesOf(statement).some((body) => body.some((inner) => endsStretch(inner, within)));
}

/** Whether a load from a writable buffer is sure to read the same before this write as after it. */
function mayPass(load: Load, write: Store | Atomic): boolean {
  // An atomic may be how the invocation learns that another has written what it loads.
  if (write.kind === "atomic") return false;
  const [from, to] = [load.address, write.address];
  if (from.memory !== to.memory) return true;
  const [fromTerms, toTerms] = [from, to].map(({ terms }) =>
    terms.map(({ index, stride }) => `${keyOf(index)}*${stride}`).join(),
  );
  const fromEnd = from.offset + load.to.length * BYTES[load.to[0].type];
  const toEnd = to.offset + write.values.length * BYTES[write.values[0].type];
  return fromTerms === toTerms && (fromEnd <= to.offset || toEnd <= from.offset);
}

/** Statements that all run if the first one does. */
class Stretch {
  readonly #variables: ReadonlySet<number>;
  readonly #all: Statement[] = [];
  readonly #early = new Set<Statement>();
  /** The assignments that can move up if a load needs them. */
  readonly #movable = new Map<number, Assign>();
  /** The registers that are assigned by statements which stay where they are. */
  readonly #unready = new Set<number>();
  readonly #writes: (Store | Atomic)[] = [];
  #scalars = 0;

  constructor(variables: ReadonlySet<number>) {
    this.#variables = variables;
  }

  get statements(): Body {
    return [...this.#early, ...this.#all.filter((statement) => !this.#early.has(statement))];
  }

  add(statement: Statement): void {
    this.#all.push(statement);
    const isFree =
      readsOf(statement).every((value) => value.kind !== "register" || !this.#unready.has(value.id)) &&
      writesOf(statement).every(({ id }) => !this.#variables.has(id));
    if (isFree && statement.kind === "assign") {
      this.#movable.set(statement.to.id, statement);
    } else if (isFree && statement.kind === "load" && this.#mayHoist(statement)) {
      this.#scalars += statement.to.length;
      this.#hoist(statement);
    } else {
      for (const id of assignedIn([statement]).keys()) this.#unready.add(id);
      visit([statement], (inner) => (inner.kind === "store" || inner.kind === "atomic") && this.#writes.push(inner));
    }
  }

  #mayHoist(load: Load): boolean {
    const { memory } = load.address;
    if (!("isWritable" in memory) || this.#scalars + load.to.length > MAX_SCALARS) return false;
    return !memory.isWritable || this.#writes.every((write) => mayPass(load, write));
  }

  /** A chain of arithmetic can be too long for recursion. */
  #hoist(load: Load): void {
    const needed = new Set<Statement>([load]);
    for (const statement of needed) {
      for (const value of readsOf(statement)) {
        const source = value.kind === "register" && this.#movable.get(value.id);
        if (source && !this.#early.has(source)) needed.add(source);
      }
    }
    for (const statement of this.#all) if (needed.has(statement)) this.#early.add(statement);
  }
}
