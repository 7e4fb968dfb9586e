import { CompileError } from "../../errors.js";
import type { Span } from "./tree.js";

export interface Token extends Span {
  readonly kind: "word" | "number" | "symbol" | "end";
  text: string;
  readonly line: number;
}

/** The texts given to the angle brackets of a template list, to tell them from comparisons. */
export const OPEN_TEMPLATE = "<template";
export const CLOSE_TEMPLATE = ">template";

const HEX_FLOAT = String.raw`0[xX](?:(?:[\da-fA-F]*\.[\da-fA-F]+|[\da-fA-F]+\.)(?:[pP][+-]?\d+(?:[fh]|lf)?)?|[\da-fA-F]+[pP][+-]?\d+(?:[fh]|lf)?)`;
const DECIMAL_FLOAT = String.raw`(?:(?:\d*\.\d+|\d+\.)(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)(?:[fh]|lf)?`;
const NUMBER = new RegExp(String.raw`${HEX_FLOAT}|0[xX][\da-fA-F]+[iu]?|${DECIMAL_FLOAT}|\d+(?:[iufh]|lf)?`, "y");
const WORD = /[_\p{XID_Start}]\p{XID_Continue}*/uy;
const SYMBOL = /<<=?|>>=?|&&|\|\||\+\+|--|->|[-+*/%&|^<>=!]=?|[@()[\]{}:;,.~]/y;
const BLANK = /[ \t\u200e\u200f]+|\/\/[^\n\v\f\r\u0085\u2028\u2029]*/y;
const LINE_BREAK = /\r\n|[\n\v\f\r\u0085\u2028\u2029]/y;
const ENDS_EXPRESSION = /^(?:[;{:]|(?:[-+*/%&|^]|<<|>>)?=)$/;

export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  // Each `<` after a name that may yet prove to open a template list, with the depth of brackets around it.
  const candidates: { token: Token; depth: number }[] = [];
  let depth = 0;
  let line = 1;
  let at = 0;

  function skip(pattern: RegExp): boolean {
    pattern.lastIndex = at;
    if (!pattern.test(source)) return false;
    at = pattern.lastIndex;
    return true;
  }

  function skipBlockComment(): void {
    const firstLine = line;
    let open = 0;
    do {
      if (at >= source.length) throw new CompileError("This comment is never closed with */.", firstLine);
      const step = source.startsWith("/*", at) ? 1 : source.startsWith("*/", at) ? -1 : 0;
      open += step;
      if (step !== 0) at += 2;
      else if (skip(LINE_BREAK)) line++;
      else at++;
    } while (open > 0);
  }

  function add(kind: Token["kind"], start: number, text = source.slice(start, at)): Token {
    const token = { kind, text, line, start, end: at };
    tokens.push(token);
    return token;
  }

  function followTemplates(token: Token): void {
    const { text } = token;
    if (text === "<" && tokens.at(-2)?.kind === "word") candidates.push({ token, depth });
    else if (text === "(" || text === "[") depth++;
    else if (text === ")" || text === "]" || text === "&&" || text === "||") {
      while (candidates.at(-1)?.depth === depth) candidates.pop();
      if (text.length === 1 && depth > 0) depth--;
    } else if (ENDS_EXPRESSION.test(text)) candidates.length = depth = 0;
  }

  while (at < source.length) {
    const start = at;
    if (skip(BLANK)) continue;
    if (skip(WORD)) add("word", start);
    else if (skip(LINE_BREAK)) line++;
    else if (source.startsWith("/*", at)) skipBlockComment();
    else if (source[at] === ">" && candidates.at(-1)?.depth === depth) {
      at++;
      candidates.pop()!.token.text = OPEN_TEMPLATE;
      add("symbol", start, CLOSE_TEMPLATE);
    } else if (skip(NUMBER)) add("number", start);
    else if (skip(SYMBOL)) followTemplates(add("symbol", start));
    else {
      const character = JSON.stringify(String.fromCodePoint(source.codePointAt(at)!));
      throw new CompileError(`The character ${character} has no meaning in WGSL.`, line);
    }
  }
  add("end", at);
  return tokens;
}
