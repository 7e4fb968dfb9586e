import { WGSL_KEYWORDS, WGSL_RESERVED_WORDS } from "@millrace/base";
import { CompileError } from "../../errors.js";
import { CLOSE_TEMPLATE, OPEN_TEMPLATE, type Token, tokenize } from "./tokens.js";

/** Everything after the parser recurses as deeply as the source nests. */
const MAX_NESTING = 256;

function quote(text: string): string {
  return `'${text === OPEN_TEMPLATE || text === CLOSE_TEMPLATE ? text[0] : text}'`;
}

/** The parser's place in the tokens, and what it has learnt about the names so far. */
export class Cursor {
  /** The names that the current module-scope declaration takes from outside itself. */
  uses = new Map<string, number>();
  /** Every use of a name that no function declares. */
  readonly references: Token[] = [];
  allowsDivergentSubgroups = false;
  hasF64Literal = false;
  readonly #tokens: Token[];
  readonly #scopes: Set<string>[] = [];
  #at = 0;
  #nesting = 0;

  constructor(source: string) {
    this.#tokens = tokenize(source);
  }

  get token(): Token {
    return this.#tokens[this.#at];
  }

  get previous(): Token {
    return this.#tokens[this.#at - 1];
  }

  next(): Token {
    return this.#tokens[this.#at++];
  }

  sees(text: string): boolean {
    return this.token.text === text;
  }

  take(text: string): boolean {
    if (!this.sees(text)) return false;
    this.#at++;
    return true;
  }

  /** Within an expression, `--` is two minus signs. */
  splitDecrement(): void {
    if (!this.sees("--")) return;
    const minus = { ...this.token, text: "-" };
    this.#tokens.splice(this.#at, 1, minus, minus);
  }

  expect(text: string): void {
    // A missing semicolon belongs to the line that lacks it, not to the one that follows.
    if (!this.take(text)) this.expected(quote(text), text === ";" ? this.previous.line : this.token.line);
  }

  expected(what: string, line = this.token.line): never {
    const found = this.token.kind === "end" ? "the end of the source" : quote(this.token.text);
    throw new CompileError(`Expected ${what}, but found ${found}.`, line);
  }

  fail(message: string): never {
    throw new CompileError(message, this.token.line);
  }

  word(what = "a name"): string {
    return this.token.kind === "word" ? this.next().text : this.expected(what);
  }

  identifier(what = "a name"): string {
    const { text } = this.token;
    if (WGSL_KEYWORDS.has(text)) this.expected(what);
    if (WGSL_RESERVED_WORDS.has(text)) this.fail(`'${text}' is a reserved word, and cannot be a name.`);
    if (text.startsWith("__")) this.fail(`'${text}' cannot be a name, since it starts with two underscores.`);
    return this.word(what);
  }

  /** Reads items up to and including `close`. Commas part them, and one may follow the last. */
  list<Item>(close: string, item: () => Item): Item[] {
    const items: Item[] = [];
    while (!this.sees(close)) {
      items.push(item());
      if (!this.take(",")) break;
    }
    this.expect(close);
    return items;
  }

  nested<Result>(parse: () => Result): Result {
    if (++this.#nesting > MAX_NESTING) {
      throw new CompileError(`This is nested more than ${MAX_NESTING} deep.`, this.token.line, "unsupported");
    }
    const result = parse();
    this.#nesting--;
    return result;
  }

  scoped<Result>(parse: () => Result): Result {
    this.#scopes.push(new Set());
    const result = this.nested(parse);
    this.#scopes.pop();
    return result;
  }

  declare(name: string, line: number): void {
    const scope = this.#scopes.at(-1);
    if (scope?.has(name)) throw new CompileError(`'${name}' is already declared in this scope.`, line);
    scope?.add(name);
  }

  use(token: Token): void {
    if (this.#scopes.some((scope) => scope.has(token.text))) return;
    if (!this.uses.has(token.text)) this.uses.set(token.text, token.line);
    this.references.push(token);
  }

  /** Runs `parse` and also gives the names that it takes from outside itself, whether local or not. */
  isolated<Result>(parse: () => Result): [Result, ReadonlyMap<string, number>] {
    const [outerUses, outerScopes] = [this.uses, this.#scopes.splice(0)];
    const uses = (this.uses = new Map<string, number>());
    const firstReference = this.references.length;
    const result = parse();
    this.uses = outerUses;
    this.#scopes.push(...outerScopes);
    for (const token of this.references.splice(firstReference)) this.use(token);
    return [result, uses];
  }
}
