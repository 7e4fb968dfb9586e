import { MillraceError } from "./errors.js";

export type Evaluator<C> = (context: C) => number;

const TOKEN = /\s*(?:((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)|([a-z_]\w*(?:\.[a-z_]\w*|\[[^[\]]+\])*)|(\S))/giy;
const MAX_TOKENS = 512;

type Combine = <C>(left: Evaluator<C>, right: Evaluator<C>) => Evaluator<C>;

// Expressions are evaluated for every task, so each operation is one call that allocates nothing.
const OPERATORS: Readonly<Record<string, Combine>> = {
  "+": (left, right) => (context) => left(context) + right(context),
  "-": (left, right) => (context) => left(context) - right(context),
  "*": (left, right) => (context) => left(context) * right(context),
  "/": (left, right) => (context) => left(context) / right(context),
  "%": (left, right) => (context) => left(context) % right(context),
};
const PRECEDENCE = [
  ["+", "-"],
  ["*", "/", "%"],
];
const FUNCTIONS_OF_ONE = new Map<string, <C>(value: Evaluator<C>) => Evaluator<C>>([
  ["ceil", (value) => (context) => Math.ceil(value(context))],
  ["floor", (value) => (context) => Math.floor(value(context))],
]);
const FUNCTIONS_OF_MANY = new Map<string, Combine>([
  ["min", (left, right) => (context) => Math.min(left(context), right(context))],
  ["max", (left, right) => (context) => Math.max(left(context), right(context))],
]);

/** A space between two words stays, so that `f[1 2]` does not become `f[12]`. */
function withoutSpaces(name: string): string {
  return name.replaceAll(/\s+/g, " ").replaceAll(/(?<![\w.]) | (?![\w.])/g, "");
}

/**
 * Parses arithmetic into a function; the text is never run as JavaScript. `resolve` is asked for each name, such as
 * `i`, `c.shape[1]` or `f[i+1].length`, and returns undefined for one it does not know.
 */
export function compileExpression<C>(
  source: string | number,
  resolve: (name: string) => Evaluator<C> | undefined,
): Evaluator<C> {
  if (typeof source === "number") return () => source;
  const tokens = [...source.matchAll(TOKEN)];
  let position = 0;

  const refuse = (problem: string): never => {
    throw new MillraceError("INVALID_ARGUMENT", `${problem} in the expression ${JSON.stringify(source.slice(0, 200))}`);
  };
  const unexpected = (): never =>
    refuse(position < tokens.length ? `unexpected "${tokens[position][0].trim()}"` : "unexpected end");
  const accept = (...symbols: string[]): string | undefined =>
    symbols.includes(tokens[position]?.[3]) ? tokens[position++][3] : undefined;

  function operation(level = 0): Evaluator<C> {
    if (level === PRECEDENCE.length) return operand();
    let result = operation(level + 1);
    for (let symbol; (symbol = accept(...PRECEDENCE[level]));) result = OPERATORS[symbol](result, operation(level + 1));
    return result;
  }

  function operand(): Evaluator<C> {
    if (accept("-")) {
      const negated = operand();
      return (context) => -negated(context);
    }
    if (accept("(")) {
      const inner = operation();
      return accept(")") ? inner : unexpected();
    }
    const [, digits, name] = tokens[position] ?? unexpected();
    if (!digits && !name) unexpected();
    position++;
    if (digits) return compileExpression(Number(digits), resolve);
    return accept("(") ? call(name) : (resolve(withoutSpaces(name)) ?? refuse(`unknown name "${name}"`));
  }

  function call(name: string): Evaluator<C> {
    const [apply, combine] = [FUNCTIONS_OF_ONE.get(name), FUNCTIONS_OF_MANY.get(name)];
    if (!apply && !combine) refuse(`unknown function "${name}" (there are ceil, floor, min and max)`);
    const operands = [operation()];
    while (accept(",")) operands.push(operation());
    if (!accept(")")) unexpected();
    if (combine) return operands.reduce((left, right) => combine(left, right));
    return apply && operands.length === 1 ? apply(operands[0]) : refuse(`${name} takes one argument`);
  }

  if (tokens.length > MAX_TOKENS) refuse(`more than ${MAX_TOKENS} terms`);
  const result = operation();
  return position === tokens.length ? result : unexpected();
}

/** Puts numbers in place of the names that `valueOf` knows, so that a compiler which lacks those names can take the text. */
export function substituteNames(source: string, valueOf: (name: string) => number | undefined): string {
  return source
    .replaceAll(TOKEN, (token: string, _digits, name: string | undefined, _symbol, offset: number) => {
      const isCall = /^\s*\(/.test(source.slice(offset + token.length));
      const value = name === undefined || isCall ? undefined : valueOf(name);
      if (value === undefined) return token;
      // The grammar has no words for NaN and the infinities. The space keeps a number apart from one before it.
      return ` ${Number.isFinite(value) ? value : `(${Math.sign(value) || 0} / 0)`}`;
    })
    .trim();
}
