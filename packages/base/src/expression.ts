import { MillraceError } from "./errors.js";

export type Evaluator<C> = (context: C) => number;

const TOKEN = /\s*(?:((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)|([a-z_]\w*(?:\.[a-z_]\w*|\[\s*\d+\s*\])*)|(\S))/giy;
const MAX_TOKENS = 512;

const OPERATORS: Readonly<Record<string, (a: number, b: number) => number>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};
const PRECEDENCE = [
  ["+", "-"],
  ["*", "/", "%"],
];
const FUNCTIONS = new Map<string, (...values: number[]) => number>([
  ["ceil", Math.ceil],
  ["floor", Math.floor],
  ["min", Math.min],
  ["max", Math.max],
]);

/**
 * Parses arithmetic into a function; the text is never run as JavaScript. `resolve` is asked for each name, such as
 * `i` or `c.shape[1]`, and returns undefined for one it does not know.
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
    for (let symbol; (symbol = accept(...PRECEDENCE[level]));) {
      const [left, right, apply] = [result, operation(level + 1), OPERATORS[symbol]];
      result = (context) => apply(left(context), right(context));
    }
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
    return accept("(") ? call(name) : (resolve(name.replaceAll(/\s/g, "")) ?? refuse(`unknown name "${name}"`));
  }

  function call(name: string): Evaluator<C> {
    const apply = FUNCTIONS.get(name) ?? refuse(`unknown function "${name}" (there are ceil, floor, min and max)`);
    const operands = [operation()];
    while (accept(",")) operands.push(operation());
    if (!accept(")")) unexpected();
    if (apply.length === 1 && operands.length > 1) refuse(`${name} takes one argument`);
    return (context) => apply(...operands.map((evaluate) => evaluate(context)));
  }

  if (tokens.length > MAX_TOKENS) refuse(`more than ${MAX_TOKENS} terms`);
  const result = operation();
  return position === tokens.length ? result : unexpected();
}
