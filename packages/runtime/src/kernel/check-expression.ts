import { checkOneOf, invalid, isRecord, show } from "@millrace/base";
import { loadCompiler } from "@millrace/devices";

const SCALARS = ["bool", "i32", "u32", "f32", "f64"] as const;

export type ExpressionVariables = Readonly<Record<string, (typeof SCALARS)[number]>>;

export interface CheckedExpression {
  /** The expression in parentheses and without comments, which is safe to put into a shader. */
  readonly wgsl: string;
  /** As WGSL writes it, such as `f32` or `vec2<u32>`. */
  readonly type: string;
  /** The variables that it names. */
  readonly uses: readonly string[];
}

/** Throws unless `text` is one WGSL expression that names only these variables, and WGSL's own types and functions. */
export function checkExpression(text: string, variables: ExpressionVariables = {}): CheckedExpression {
  if (typeof text !== "string") throw invalid(`an expression must be a string, not ${show(text)}`);
  if (!isRecord(variables)) throw invalid(`an expression's variables must be an object, not ${show(variables)}`);
  for (const [name, type] of Object.entries(variables)) checkOneOf(type, SCALARS, `the type of variable "${name}"`);
  const compiler = loadCompiler();
  try {
    return compiler.checkExpression(text, variables);
  } catch (error) {
    if (!(error instanceof compiler.CompileError)) throw error;
    const known = Object.entries(variables).map(([name, type]) => `${name}: ${type}`);
    const where = known.length > 0 ? ` in ${known.join(", ")}` : "";
    throw invalid(`${show(text)} is not one WGSL expression${where}. ${error.message}`);
  }
}
