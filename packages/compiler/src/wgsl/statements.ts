import type { Memory, Value } from "../ir/ir.js";
import { store } from "./access.js";
import type { Code } from "./code.js";
import { coerce, commonType, concretize } from "./conversions.js";
import { applyBinary, Expressions, type Inliner } from "./expressions.js";
import { lowerLiteral } from "./literals.js";
import { load, peek } from "./places.js";
import { Scope } from "./scope.js";
import type { Assignment, Block, Loop, Statement, Switch, Variable } from "./syntax/tree.js";
import {
  CONSTANT,
  type Data,
  knownParts,
  type Loaded,
  phaseOf,
  type Reference,
  type Snapshot,
  type Term,
  typeOf,
} from "./terms.js";
import { resolveSpace } from "./type-names.js";
import { atRuntime, checkAssertion, declareConstant, declareOwn, initialValue } from "./variables.js";

/** The ways in which a statement can end, as bits. WGSL calls a set of them its behavior. */
export const NEXT = 1;
const RETURN = 2;
const BREAK = 4;
const CONTINUE = 8;

/** Where a jump goes. The block of this label is written only if something jumps out of it. */
export interface Target {
  readonly label: number;
  isUsed: boolean;
}

export function withTarget<Result>(code: Code, write: (target: Target) => Result): Result {
  const target = { label: code.label(), isUsed: false };
  let result!: Result;
  const body = code.collect(() => (result = write(target)));
  if (target.isUsed) code.emit({ kind: "block", label: target.label, body });
  else code.append(body);
  return result;
}

export function jump(code: Code, target: Target): void {
  target.isUsed = true;
  code.exit(target.label);
}

/** The jumps that are allowed at a place. */
export interface Jumps {
  readonly break?: Target;
  readonly continue?: Target;
  readonly return?: (value: Loaded | undefined, statement: Statement) => void;
}

/** Lowers the statements of one scope. */
export class Statements {
  readonly #code: Code;
  readonly #expressions: Expressions;
  readonly #jumps: Jumps;

  constructor(code: Code, scope: Scope, inline: Inliner | undefined, jumps: Jumps) {
    this.#code = code;
    this.#expressions = new Expressions(code, scope, inline);
    this.#jumps = jumps;
  }

  /** Returns the behavior. What cannot be reached is checked, and then dropped. */
  lower(block: Block): number {
    let behavior = NEXT;
    for (const statement of block) {
      if (behavior & NEXT) behavior = (behavior & ~NEXT) | this.#statement(statement);
      else this.#code.collect(() => this.#statement(statement));
    }
    return behavior;
  }

  #inner(jumps = this.#jumps): Statements {
    const { scope, inline } = this.#expressions;
    return new Statements(this.#code, new Scope(scope), inline, jumps);
  }

  #statement(statement: Statement): number {
    const code: Code = this.#code;
    const expressions = this.#expressions;
    code.line = statement.line;
    code.spend(1);
    switch (statement.kind) {
      case "block":
        return this.#inner().lower(statement.body);
      case "if": {
        let behavior = 0;
        const branch = (block: Block) => (): void => void (behavior |= this.#inner().lower(block));
        const [condition] = expressions.condition(statement.condition).parts;
        code.if(condition, branch(statement.consequent), branch(statement.alternative));
        return behavior;
      }
      case "loop":
        return this.#loop(statement);
      case "switch":
        return this.#switch(statement);
      case "break":
      case "continue":
        jump(
          code,
          this.#jumps[statement.kind] ?? code.fail(`There is nothing here that '${statement.kind}' can leave.`),
        );
        return statement.kind === "break" ? BREAK : CONTINUE;
      case "return": {
        const leave = this.#jumps.return ?? code.fail("A continuing block cannot return.");
        const value = statement.value && expressions.value(statement.value);
        code.line = statement.line;
        leave(value, statement);
        return RETURN;
      }
      case "discard":
        if (!code.isDraft) code.fail("A compute shader cannot discard.");
        break;
      case "assert":
        checkAssertion(expressions, statement);
        break;
      case "call":
        expressions.call(statement, true);
        break;
      case "assign":
        this.#assign(statement);
        break;
      default:
        expressions.scope.declare(statement.name, this.#declare(statement));
    }
    return NEXT;
  }

  #declare(declaration: Variable): Term {
    if (declaration.kind === "const") return declareConstant(this.#expressions, declaration);
    if (declaration.kind === "let") return atRuntime(initialValue(this.#expressions, declaration));
    const [space, access] = declaration.template;
    if (space && resolveSpace(this.#code, space, access).space !== "function") {
      this.#code.fail(`'${declaration.name}' is in a function, so its address space must be 'function'.`);
    }
    return declareOwn(this.#expressions, declaration, "function");
  }

  #assign({ target: written, operator, value: given, line }: Assignment): void {
    const code: Code = this.#code;
    const expressions = this.#expressions;
    if (!written) return void expressions.value(given!);
    const target = expressions.term(written);
    if (target.kind === "pointer")
      code.fail("A pointer cannot be assigned to. Write * before it to assign to its target.");
    if (target.kind !== "reference") code.fail("Only a 'var', or a part of one, can be assigned to.");
    if (!target.isWritable) code.fail(`This ${target.space} variable is read-only.`);
    if (target.type.kind === "atomic") code.fail("An atomic cannot be assigned to. Use atomicStore or atomicAdd.");
    if (!given && target.type.name !== "i32" && target.type.name !== "u32") {
      code.fail(`${operator}${operator} needs i32 or u32, but this is ${target.type.name}.`);
    }
    let value: Loaded;
    if (operator) {
      const [left, right] = [load(code, target), given ? expressions.value(given) : lowerLiteral(code, "1")];
      code.line = line;
      value = applyBinary(code, operator, left, right);
    } else {
      const term = expressions.term(given!);
      // Two views of one buffer may overlap, so only a value in other memory is copied from where it lies.
      value = term.kind === "reference" && memoryOf(term) !== memoryOf(target) ? peek(code, term) : load(code, term);
    }
    code.line = line;
    store(code, target, coerce(code, value, target.type, "The assigned value") as Data | Snapshot);
  }

  #loop({ condition, body, continuing, breakIf, line }: Loop): number {
    const code = this.#code;
    let behavior = condition ? BREAK : 0;
    code.loop((label) => {
      if (condition) code.exitIf(code.op("not", this.#expressions.condition(condition).parts[0]), label);
      const inside = withTarget(code, (target) => {
        const statements = this.#inner({ ...this.#jumps, break: { label, isUsed: true }, continue: target });
        behavior |= statements.lower(body);
        return statements.#inner({});
      });
      const statements = code.collect(() => {
        inside.lower(continuing);
        if (breakIf) code.exitIf(inside.#expressions.condition(breakIf).parts[0], label);
      });
      if (!(behavior & (NEXT | CONTINUE))) return;
      code.append(statements);
      if (breakIf) behavior |= BREAK;
    });
    if (!(behavior & (BREAK | RETURN))) code.fail("This loop never ends: it has no 'break' or 'return'.", line);
    return (behavior & RETURN) | (behavior & BREAK ? NEXT : 0);
  }

  #switch(statement: Switch): number {
    const code = this.#code;
    const conditions = caseConditions(this.#expressions, statement);
    const behavior = withTarget(code, (target) => {
      let all = 0;
      const lowerClause = (at: number): number => {
        const own = this.#inner({ ...this.#jumps, break: target }).lower(statement.clauses[at].body);
        all |= own;
        return own;
      };
      for (const [at, condition] of conditions.entries()) {
        if (condition) code.if(condition, () => lowerClause(at) & NEXT && jump(code, target));
      }
      lowerClause(conditions.indexOf(undefined));
      return all;
    });
    return behavior & BREAK ? (behavior & ~BREAK) | NEXT : behavior;
  }
}

function memoryOf({ place }: Reference): Memory | undefined {
  return "address" in place ? place.address.memory : undefined;
}

/** For each clause of a switch, whether it is the one to run. The clause with the default has no condition. */
function caseConditions(expressions: Expressions, { selector, clauses, line }: Switch): (Value | undefined)[] {
  const code: Code = expressions.code;
  const given = expressions.value(selector);
  const written = clauses.flatMap(({ cases }) => cases);
  const cases = new Map(written.filter((one) => one !== "default").map((one) => [one, expressions.value(one)]));
  code.line = line;
  if (written.length !== cases.size + 1) code.fail("A switch must have exactly one default.");
  const common = commonType([given, ...cases.values()].map(typeOf));
  if (!common || !["i32", "u32", "abstract-int"].includes(common.name)) {
    code.fail("The selector and the cases of a switch must be all i32 or all u32.");
  }
  const typed = (value: Loaded): Data => concretize(code, coerce(code, value, common, "A case")) as Data;
  const [chosen] = typed(given).parts;
  const seen = new Set<number>();
  for (const [expression, value] of cases) {
    code.line = expression.line;
    if (phaseOf([value]) !== CONSTANT) code.fail("A case must be a constant expression.");
    const [{ value: number }] = knownParts(typed(value))!;
    if (seen.has(number)) code.fail(`The switch has the case ${number} twice.`);
    seen.add(number);
  }
  return clauses.map((clause) => {
    if (!clause.cases.every((one) => one !== "default")) return undefined;
    const matches = clause.cases.map((one) => code.op("eq", chosen, typed(cases.get(one)!).parts[0]));
    return matches.reduce((any, match) => code.op("or", any, match));
  });
}
