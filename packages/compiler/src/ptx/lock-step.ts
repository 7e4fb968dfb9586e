import type { Builder } from "../ir/builder.js";
import type { If, Region, Register, Statement, Subgroup, Value } from "../ir/ir.js";
import { type Body, bodiesOf, mapStatements, visit } from "../ir/walk.js";
import { identityOf } from "./subgroups.js";

// A warp instruction hangs if it names a lane that never comes, and the card does not promise that lanes which have
// branched apart will meet again. So where lanes may diverge, all of them walk through every branch and loop that holds a
// subgroup operation. A lane that should not be there is parked: it does nothing, and contributes nothing to an
// operation, until the walk reaches the place that it waits for.

/** What a lane waits for if it is not parked. Anything else is a label. */
const RUNNING = 0xffffffff;

export function hasSubgroups(statement: Statement): boolean {
  return statement.kind === "subgroup" || bodiesOf(statement).some((body) => body.some(hasSubgroups));
}

/** Writes `body` so that every lane of a subgroup reaches each of its operations together. */
export function inLockStep(b: Builder, body: Body): void {
  new LockStep(b).write(body);
}

class LockStep {
  readonly #b: Builder;
  readonly #awaited: Register;

  constructor(b: Builder) {
    this.#b = b;
    this.#awaited = b.variable(b.constant("u32", RUNNING));
  }

  write(body: Body): void {
    let start = 0;
    body.forEach((statement, index) => {
      if (!hasSubgroups(statement)) return;
      this.#alone(body.slice(start, index));
      start = index + 1;
      if (statement.kind === "subgroup") this.#operation(statement);
      else if (statement.kind === "if") this.#if(statement);
      else if ("body" in statement) this.#region(statement);
    });
    this.#alone(body.slice(start));
  }

  #isRunning(): Value {
    return this.#b.op("eq", this.#awaited, RUNNING);
  }

  #change(from: number, to: number): void {
    const b = this.#b;
    b.assign(this.#awaited, b.op("select", b.op("eq", this.#awaited, from), to, this.#awaited));
  }

  /** Each lane runs these statements by itself. To leave a region around them, it parks. */
  #alone(body: Body): void {
    if (body.length === 0) return;
    const b = this.#b;
    const within = new Set<number>();
    visit(body, (statement) => "body" in statement && within.add(statement.label));
    b.block((end) => {
      b.exitIf(b.op("not", this.#isRunning()), end);
      const parking = mapStatements(body, (statement) => {
        if (statement.kind !== "exit" || within.has(statement.label)) return statement;
        return b.collect(() => {
          b.assign(this.#awaited, statement.label);
          b.exit(end);
        });
      });
      for (const statement of parking) b.emit(statement);
    });
  }

  #operation(statement: Subgroup): void {
    const b = this.#b;
    const { to, operation, combine, operands } = statement;
    const isRunning = this.#isRunning();
    const nothing = combine ? identityOf(b, combine, to.type) : 0;
    const value = operation === "shuffle" ? operands[0] : b.op("select", isRunning, operands[0], nothing);
    const result = b.register(to.type);
    b.emit({ ...statement, to: result, operands: operands.with(0, value) });
    b.if(isRunning, () => b.assign(to, result));
  }

  #if({ condition, consequent, alternative }: If): void {
    const b = this.#b;
    const [otherwise, end] = [b.label(), b.label()];
    b.if(b.op("not", condition), () => this.#change(RUNNING, otherwise));
    this.write(consequent);
    this.#change(RUNNING, end);
    this.#change(otherwise, RUNNING);
    this.write(alternative);
    this.#change(end, RUNNING);
  }

  #region({ kind, label, body }: Region): void {
    const b = this.#b;
    if (kind === "block") this.write(body);
    else {
      b.loop((done) => {
        const running = b.register("u32");
        b.emit({ kind: "subgroup", to: running, operation: "ballot", operands: [this.#isRunning()], line: 0 });
        b.exitIf(b.op("eq", running, 0), done);
        this.write(body);
      });
    }
    this.#change(label, RUNNING);
  }
}
