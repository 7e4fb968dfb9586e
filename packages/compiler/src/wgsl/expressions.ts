import type { Statement } from "../ir/ir.js";
import { COSTLY } from "../ir/operations.js";
import { accessIndex, accessMember } from "./access.js";
import { checkingAliases } from "./aliasing.js";
import { narrowBuffer } from "./builtins/buffer-views.js";
import { BUILTINS, type Callable, TYPED_BUILTINS } from "./builtins/functions.js";
import { BINARY_OPERATORS, UNARY_OPERATORS } from "./builtins/operators.js";
import { applyOverloads } from "./builtins/overloads.js";
import type { Code } from "./code.js";
import { construct, constructInferred, constructInferredArray } from "./constructors.js";
import { coerce } from "./conversions.js";
import { lowerLiteral } from "./literals.js";
import { load } from "./places.js";
import type { Context, Scope, UserFunction } from "./scope.js";
import { type Binary, type Call, type Expression, findAttribute, type Name, stagesOf } from "./syntax/tree.js";
import { CONSTANT, type Data, data, knownParts, type Loaded, phaseOf, RUNTIME, type Term, typeOf } from "./terms.js";
import { isPredeclaredType, resolveType, shapeNamed } from "./type-names.js";
import { BOOL } from "./types.js";

/** The right side of `&&` or `||` is evaluated even where it is not needed, if it has up to this many quick statements. */
const MAX_EAGER = 8;

export type Inliner = (code: Code, callee: UserFunction, args: readonly Loaded[]) => Loaded | undefined;

const GRAPHICS_FUNCTION = /^(?:texture[A-Z]\w+|(?:dpdx|dpdy|fwidth)(?:Coarse|Fine)?)$/;

export function applyBinary(code: Code, operator: string, left: Loaded, right: Loaded): Data {
  return applyOverloads(code, `The operator ${operator}`, BINARY_OPERATORS[operator], [left, right]);
}

/** Lowers the expressions of one scope. Each is evaluated from left to right. */
export class Expressions implements Context {
  constructor(
    readonly code: Code,
    readonly scope: Scope,
    /** Absent outside functions, where none may be called. */
    readonly inline?: Inliner,
  ) {}

  value(expression: Expression): Loaded {
    return load(this.code, this.term(expression));
  }

  condition(expression: Expression, what = "A condition"): Data {
    return coerce(this.code, this.value(expression), BOOL, what) as Data;
  }

  term(expression: Expression): Term {
    const { code } = this;
    switch (expression.kind) {
      case "literal":
        return lowerLiteral(this.#at(expression), expression.text);
      case "name":
        return this.#name(expression);
      case "call":
        return this.call(expression, false) ?? code.fail(`'${expression.callee.name}' does not return a value.`);
      case "member": {
        const base = this.term(expression.base);
        return accessMember(this.#at(expression), base, expression.member);
      }
      case "index": {
        const [base, index] = [this.term(expression.base), this.value(expression.index)];
        return accessIndex(this.#at(expression), base, index);
      }
      case "unary": {
        const operand = this.term(expression.operand);
        return applyUnary(this.#at(expression), expression.operator, operand);
      }
      default:
        return this.#binary(expression);
    }
  }

  /** Moves the place that errors point at, which lowering the operands has moved elsewhere. */
  #at({ line }: Expression): Code {
    this.code.line = line;
    return this.code;
  }

  #name(expression: Name): Term {
    const code: Code = this.#at(expression);
    const { name, template } = expression;
    const meaning = this.scope.find(name);
    if (meaning ? meaning.kind === "type" : isPredeclaredType(name)) code.fail(`'${name}' is a type, not a value.`);
    if (meaning ? meaning.kind === "function" : BUILTINS.has(name)) code.fail(`'${name}' is a function, not a value.`);
    if (!meaning) code.fail(`'${name}' is not declared.`);
    if (template) code.fail(`'${name}' takes no arguments in angle brackets. Put a comparison in parentheses.`);
    if (meaning.kind === "reference" && !this.inline)
      code.fail(`The variable '${name}' can only be used in a function.`);
    return meaning as Term;
  }

  /** A long sum nests to the left, and is followed by a loop so that its length is not bounded by the stack. */
  #binary(whole: Binary): Loaded {
    const chain = [whole];
    for (let { left } = whole; left.kind === "binary"; { left } = left) chain.push(left);
    return chain.reduceRight(
      (left, step) => {
        if (step.operator === "&&" || step.operator === "||") return this.#shortCircuit(left, step);
        const right = this.value(step.right);
        return applyBinary(this.#at(step), step.operator, left, right);
      },
      this.value(chain.at(-1)!.left),
    );
  }

  #shortCircuit(given: Loaded, step: Binary): Data {
    const code = this.#at(step);
    const [what, isAnd] = [`Each side of ${step.operator}`, step.operator === "&&"];
    const left = coerce(code, given, BOOL, what) as Data;
    const isDecided = knownParts(left)?.[0].value === (isAnd ? 0 : 1);
    let right!: Data;
    const firstId = code.nextId;
    const statements = code.collect(() => {
      right = isDecided ? code.skipping(() => this.condition(step.right, what)) : this.condition(step.right, what);
    });
    if (isDecided && (left.phase === CONSTANT || right.phase < RUNTIME)) return left;
    const phase = phaseOf([left, right]);
    // Without a branch, the optimiser learns both sides from a later test of the result.
    if (statements.length <= MAX_EAGER && statements.every((statement) => isQuickAndUnseen(statement, firstId))) {
      code.append(statements);
      return data(BOOL, [code.op(isAnd ? "and" : "or", left.parts[0], right.parts[0])], phase);
    }
    const result = code.variable(left.parts[0]);
    code.if(isAnd ? left.parts[0] : code.op("not", left.parts[0]), () => {
      code.append(statements);
      code.assign(result, right.parts[0]);
    });
    return data(BOOL, [result], phase);
  }

  call(expression: Call, isStatement: boolean): Loaded | undefined {
    const { name } = expression.callee;
    const callee = this.#callee(expression.callee);
    const args = expression.args.map((argument) => this.value(argument));
    const result = callee.call(this.#at(expression), args, name);
    this.#at(expression);
    if (isStatement && result && callee.mustUse) this.code.fail(`The result of '${name}' must be used.`);
    return result;
  }

  #callee(callee: Name): Callable {
    const code: Code = this.#at(callee);
    const { name, template } = callee;
    const meaning = this.scope.find(name);
    if (meaning ? meaning.kind === "type" : isPredeclaredType(name)) {
      return { call: (_code, args) => this.#construct(callee, meaning !== undefined, args), mustUse: true };
    }
    const typed = meaning ? undefined : TYPED_BUILTINS.get(name);
    if (typed) {
      if (template?.length !== 1) code.fail(`${name} takes one type in angle brackets.`);
      const type = resolveType(this, template[0]);
      return { call: (_code, args) => typed(code, type, args, name), mustUse: true };
    }
    if (meaning && meaning.kind !== "function") code.fail(`'${name}' is not a function.`);
    if (!meaning && !BUILTINS.has(name)) {
      if (GRAPHICS_FUNCTION.test(name)) code.unsupported(`The function ${name} is not supported.`);
      code.fail(`There is no function named '${name}'.`);
    }
    if (template) code.fail(`'${name}' takes no arguments in angle brackets.`);
    if (!meaning) return BUILTINS.get(name)!;
    const mustUse = findAttribute(meaning.declaration, "must_use") !== undefined;
    return { call: (_code, args) => this.#callUser(meaning, args), mustUse };
  }

  #callUser(callee: UserFunction, given: readonly Loaded[]): Loaded | undefined {
    const code: Code = this.code;
    const { declaration, parameters } = callee;
    const { name } = declaration;
    const { inline } = this;
    if (!inline) code.fail(`The function '${name}' can only be called in a function.`);
    if (stagesOf(declaration).length > 0) code.fail(`'${name}' is an entry point, and cannot be called.`);
    if (given.length !== parameters.length) {
      code.fail(
        `'${name}' takes ${parameters.length} argument${parameters.length === 1 ? "" : "s"}, but is given ${given.length}.`,
      );
    }
    const args = given.map((arg, at) =>
      coerce(code, narrowBuffer(arg, parameters[at]), parameters[at], `Argument ${at + 1} of '${name}'`),
    );
    return checkingAliases(code, name, args, (renamed) => inline(code, callee, renamed));
  }

  #construct(callee: Name, isDeclared: boolean, args: readonly Loaded[]): Loaded {
    const { code } = this;
    if (!isDeclared && !callee.template) {
      const shape = shapeNamed(callee.name);
      if (shape && !shape.scalar) return constructInferred(code, shape.rows, shape.columns, args);
      if (callee.name === "array") return constructInferredArray(code, args);
    }
    return construct(code, resolveType(this, callee), args);
  }
}

function applyUnary(code: Code, operator: string, operand: Term): Term {
  if (operator === "*") {
    if (operand.kind !== "pointer")
      code.fail(`Only a pointer can be dereferenced, and this is ${typeOf(operand).name}.`);
    return { ...operand, kind: "reference" };
  }
  if (operator === "&") {
    if (operand.kind !== "reference") code.fail("Only a 'var', or a part of one, has an address.");
    if (operand.isComponent) code.fail("A component of a vector has no address.");
    return { ...operand, kind: "pointer" };
  }
  return applyOverloads(code, `The operator ${operator}`, UNARY_OPERATORS[operator], [load(code, operand)]);
}

/** Registers from `firstId` on belong to the expression, so that assigning them changes no variable. */
function isQuickAndUnseen(statement: Statement, firstId: number): boolean {
  if (statement.kind === "assign") return statement.to.id >= firstId && !COSTLY.includes(statement.operation);
  if (statement.kind !== "load") return false;
  const { memory, terms } = statement.address;
  return "binding" in memory && !memory.isWritable && terms.length === 0;
}
