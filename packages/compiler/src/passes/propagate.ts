import { Builder } from "../ir/builder.js";
import { constant, isInteger } from "../ir/evaluate.js";
import type { Atomic, If, Kernel, Load, Region, Register, Statement, Store, Subgroup, Value } from "../ir/ir.js";
import { assignedIn, type Body, findVariables, mapReads, mapWrites, writesOf } from "../ir/walk.js";
import { addressKey, isNeverAccessed, isReadOnly, simplifyAddress } from "./addresses.js";
import { findCounters } from "./counters.js";
import { Expressions } from "./expressions.js";
import { Facts } from "./facts.js";
import { FlowMap } from "./flow-map.js";
import { findRanges, type Range } from "./ranges.js";

/**
 * Rewrites a kernel in one walk from top to bottom, with constants and copies propagated, expressions simplified and
 * shared, and unreachable code left out.
 *
 * Every result goes to a new register that nothing else assigns, so whatever is learnt about it stays true. A variable,
 * which is a register with several assignments, still receives a copy at each of them. It is read only where paths meet
 * with different values, and most of those copies are dead. Since they stay where the assignments were, the kernel's
 * values are as uniform as before.
 */
export function propagate(kernel: Kernel): Kernel {
  return new Propagation(kernel).run();
}

type Path = ReadonlyMap<number, Value>;

class Propagation {
  readonly #kernel: Kernel;
  readonly #builder: Builder;
  readonly #facts: Facts;
  readonly #expressions: Expressions;
  readonly #variableIds: ReadonlySet<number>;
  readonly #variableRange: (variable: Register) => Range;
  /** What each of the kernel's registers holds at this point. */
  readonly #values = new FlowMap<number, Value>();
  readonly #regions = new Map<number, { label: number; mark: number; paths: Path[] }>();

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
    this.#builder = new Builder(kernel.nextId);
    this.#facts = new Facts(kernel);
    this.#expressions = new Expressions(this.#builder, this.#facts);
    this.#variableIds = findVariables(kernel.body);
    this.#variableRange = findRanges(kernel, this.#variableIds);
  }

  run(): Kernel {
    this.#walk(this.#kernel.body);
    return { ...this.#kernel, body: this.#builder.statements, nextId: this.#builder.nextId };
  }

  /** Returns whether its end can be reached, as do the methods for statements that can jump. */
  #walk(body: Body): boolean {
    return body.every((statement) => this.#step(statement));
  }

  #step(statement: Statement): boolean {
    switch (statement.kind) {
      case "assign": {
        const { to, operation, operands } = statement;
        this.#write(to, this.#expressions.compute(operation, to.type, operands.map(this.#read)));
        return true;
      }
      case "if":
        return this.#branch(statement);
      case "block":
      case "loop":
        return this.#region(statement);
      case "exit": {
        const { label, mark, paths } = this.#regions.get(statement.label)!;
        paths.push(this.#values.changes(mark));
        this.#builder.exit(label);
        return false;
      }
      case "barrier":
        this.#builder.emit({ ...statement });
        return true;
      default: {
        const results = this.#effect(statement);
        for (const [place, to] of writesOf(statement).entries()) this.#write(to, results[place]);
        return true;
      }
    }
  }

  readonly #read = (value: Value): Value => {
    const known = value.kind === "register" ? this.#values.get(value.id) : value;
    if (!known) throw new Error("The compiler made a kernel that reads a register before assigning it.");
    return this.#facts.refine(known);
  };

  #write(to: Register, value: Value): void {
    if (!this.#variableIds.has(to.id)) return this.#values.fix(to.id, value);
    this.#builder.assign(to, value);
    this.#values.set(to.id, value);
  }

  /** What a variable holds, where that depends on the path taken. */
  #snapshot(variable: Register, range = this.#variableRange(variable)): Register {
    const copy = this.#builder.variable(variable);
    this.#facts.define(copy, range);
    return copy;
  }

  #join(paths: readonly Path[]): boolean {
    this.#values.join(paths, (id, [{ type }]) => this.#snapshot({ kind: "register", type, id }));
    return paths.length > 0;
  }

  /** Returns its results. */
  #effect(original: Load | Store | Atomic | Subgroup): readonly Value[] {
    let statement = mapReads(original, this.#read);
    if (!("address" in statement)) return this.#emit(statement);
    statement = { ...statement, address: simplifyAddress(this.#facts, statement.address) };
    if (isNeverAccessed(statement.address)) return writesOf(statement).map(({ type }) => constant(type, 0));
    if (statement.kind === "store") return this.#emit(this.#withoutBitcasts(statement));
    if (statement.kind !== "load" || !isReadOnly(statement.address.memory)) return this.#emit(statement);

    const key = `load ${statement.to.length} ${statement.to[0].type} ${addressKey(statement.address)}`;
    const results = this.#facts.available.get(key) ?? this.#emit(statement);
    this.#facts.available.set(key, results);
    return results;
  }

  #emit(statement: Statement): readonly Register[] {
    const renamed = mapWrites(statement, ({ type }) => this.#builder.register(type));
    this.#builder.emit(renamed);
    return writesOf(renamed);
  }

  /** Bits that are only passing through a float are stored as the integer that they were. */
  #withoutBitcasts(store: Store): Store {
    if (store.values[0].type !== "f32" || store.address.memory.space === "private") return store;
    const values = store.values.map((value) => this.#facts.match("bitcast", value)?.[0] ?? value);
    return values.every(({ type }) => isInteger(type) && type === values[0].type) ? { ...store, values } : store;
  }

  #branch(statement: If): boolean {
    let condition = this.#read(statement.condition);
    const bodies = [statement.consequent, statement.alternative];
    const negated = this.#facts.match("not", condition);
    if (negated) {
      condition = this.#facts.refine(negated[0]);
      bodies.reverse();
    }
    if (condition.kind === "constant") return this.#walk(bodies[1 - condition.value]);

    const mark = this.#values.mark();
    const ends: { holds: boolean; path: Path }[] = [];
    const writeSide = (holds: boolean): void => {
      this.#facts.scoped(() => {
        this.#facts.assume(condition, holds);
        if (this.#walk(bodies[holds ? 0 : 1])) ends.push({ holds, path: this.#values.changes(mark) });
      });
      this.#values.rewind(mark);
    };
    this.#builder.if(
      condition,
      () => writeSide(true),
      () => writeSide(false),
    );
    if (ends.length === 1) this.#facts.assume(condition, ends[0].holds);
    return this.#join(ends.map(({ path }) => path));
  }

  #region({ kind, label: original, body }: Region): boolean {
    const mark = this.#values.mark();
    const paths: Path[] = [];
    this.#builder[kind]((label) => {
      this.#regions.set(original, { label, mark, paths });
      if (kind === "loop") this.#startRound(body);
      const reachesEnd = this.#facts.scoped(() => this.#walk(body));
      if (reachesEnd && kind === "block") paths.push(this.#values.changes(mark));
    });
    this.#values.rewind(mark);
    return this.#join(paths);
  }

  /** The variables that a loop changes hold either what they did before it, or what the last round left. */
  #startRound(body: Body): void {
    const counters = findCounters(body, this.#variableIds);
    for (const [id, variable] of assignedIn(body)) {
      const first = this.#values.get(id);
      if (!first) continue;
      const [least, most] = this.#variableRange(variable);
      const start = counters.has(id) ? Math.max(least, this.#facts.range(first)[0]) : least;
      this.#values.set(id, this.#snapshot(variable, [start, most]));
    }
  }
}
