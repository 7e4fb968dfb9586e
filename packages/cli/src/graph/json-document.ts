import { printParseErrorCode, visit } from "jsonc-parser";
import { InputError, type Problem } from "../input-error.js";
import { LIMITS } from "./limits.js";
import { type Finding, formatPath, type JsonPath } from "./json-location.js";
import { readTextFile } from "./text-file.js";
import { formatCount, plural, quote } from "./wording.js";

type Position = readonly [line: number, column: number];
type Container = unknown[] | Record<string, unknown>;

const OPTIONS = { allowTrailingComma: true };

const SYNTAX_ERRORS: Readonly<Record<string, string>> = {
  InvalidNumberFormat: "this is not a valid number",
  PropertyNameExpected: "expected a key in double quotes",
  ValueExpected: "expected a value",
  ColonExpected: "expected a colon",
  CommaExpected: "a comma is missing before this",
  CloseBraceExpected: 'expected "}"',
  CloseBracketExpected: 'expected "]"',
  EndOfFileExpected: "expected the end of the file",
  UnexpectedEndOfComment: "this comment is never closed",
  UnexpectedEndOfString: "this string is not closed on its line",
  UnexpectedEndOfNumber: "this number is incomplete",
  InvalidUnicode: "this string has an invalid \\u escape",
  InvalidEscapeCharacter: "this string has an invalid escape; write a path with / or \\\\",
  InvalidCharacter: "this string has a control character; write a tab as \\t",
};

/** The paths whose positions are wanted, as a tree. */
interface PathNode {
  readonly children: Map<string | number, PathNode>;
  key?: Position;
  value?: Position;
}

/** A JSON file that may have comments and trailing commas. Positions are looked up only for mistakes. */
export class JsonDocument {
  readonly file: string;
  readonly value: unknown;
  readonly #text: string;
  /** Mistakes in the syntax that leave the value clear enough to check further. */
  readonly #syntaxProblems: Problem[] = [];

  constructor(file: string) {
    this.file = file;
    this.#text = readTextFile(file, "JSON");
    this.value = this.#parse();
  }

  /** Throws an `InputError` with every mistake, in the order of the file, if there is any. */
  assertClean(findings: readonly Finding[] = []): void {
    if (findings.length + this.#syntaxProblems.length > 0) throw this.errorFor(findings);
  }

  errorFor(findings: readonly Finding[]): InputError {
    const problems = [...this.#syntaxProblems, ...this.#locate(findings)].sort(
      (a, b) => a.line - b.line || a.column - b.column,
    );
    return new InputError(`${plural(problems.length, "mistake")} in ${this.file}`, problems);
  }

  #problem([line, column]: Position, message: string, path: JsonPath = []): Problem {
    return { file: this.file, line: line + 1, column: column + 1, path: formatPath(path), message };
  }

  #parse(): unknown {
    const top: unknown[] = [];
    const open: Container[] = [top];
    let key = "";
    let [containers, values] = [0, 0];
    const note = (position: Position, message: string): void =>
      void this.#syntaxProblems.push(this.#problem(position, message));
    const stop = (position: Position, message: string): never => {
      note(position, message);
      throw this.errorFor([]);
    };
    const overLimit = (limit: number, what: string): never => {
      const advice = "use loops for tasks, and array files for data";
      throw new InputError(`${this.file} is over the limit of ${formatCount(limit)} ${what}; ${advice}`);
    };
    const add = (value: unknown): void => {
      if (++values > LIMITS.jsonValues) overLimit(LIMITS.jsonValues, "values");
      const parent = open[open.length - 1];
      if (Array.isArray(parent)) parent.push(value);
      else if (key !== "__proto__") parent[key] = value;
    };
    const begin = (container: Container, position: Position): void => {
      if (open.length > LIMITS.nesting) stop(position, `the nesting is deeper than the limit of ${LIMITS.nesting}`);
      if (++containers > LIMITS.jsonContainers) overLimit(LIMITS.jsonContainers, "objects and lists");
      add(container);
      open.push(container);
    };

    visit(
      this.#text,
      {
        onObjectBegin: (_offset, _length, line, column) => begin({}, [line, column]),
        onArrayBegin: (_offset, _length, line, column) => begin([], [line, column]),
        onObjectEnd: () => void open.pop(),
        onArrayEnd: () => void open.pop(),
        onLiteralValue: add,
        onObjectProperty: (name, _offset, _length, line, column) => {
          key = name;
          if (name === "__proto__") note([line, column], 'the name "__proto__" is reserved');
          else if (Object.hasOwn(open[open.length - 1], name)) note([line, column], `duplicate key ${quote(name)}`);
        },
        onError: (code, offset, length, line, column) => {
          const kind = printParseErrorCode(code);
          // After any other error, what follows would be reported as mistakes that are not there.
          const recoverable = kind === "CommaExpected" && offset < this.#text.length;
          (recoverable ? note : stop)([line, column], this.#describeSyntaxError(kind, offset, length));
        },
      },
      OPTIONS,
    );
    return top[0];
  }

  #describeSyntaxError(kind: string, offset: number, length: number): string {
    if (this.#text.trim() === "") return "the file is empty";
    if (offset >= this.#text.length) return "the file ends too early; it is truncated, or a bracket is not closed";
    const token = this.#text.slice(offset, offset + length);
    if (/^['‘’“”]/.test(token)) return 'JSON takes only straight double quotes (")';
    const [word] = /^-?(?:NaN|Infinity)/.exec(this.#text.slice(offset, offset + 9)) ?? [];
    if (word) return `unexpected "${word}", which JSON has no number for; put it in double quotes`;
    if (/^\s/.test(token)) return `unexpected space character U+${token.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return (
      SYNTAX_ERRORS[kind] ?? `unexpected ${quote(token)}, which is not valid JSON; keys and text take double quotes`
    );
  }

  /** A path that is not in the file, such as a missing key, gets the position of its nearest ancestor that is. */
  #locate(findings: readonly Finding[]): Problem[] {
    if (findings.length === 0) return [];
    const root: PathNode = { children: new Map() };
    const trails = findings.map(({ path }) => {
      const trail = [root];
      for (const key of path) {
        const { children } = trail[trail.length - 1];
        if (!children.has(key)) children.set(key, { children: new Map() });
        trail.push(children.get(key)!);
      }
      return trail;
    });
    this.#fillPositions(root);
    return findings.map(({ path, message, onKey }, index) => {
      const found = trails[index].findLast((node) => node.value);
      return this.#problem((onKey && found?.key) || found?.value || [0, 0], message, path);
    });
  }

  #fillPositions(root: PathNode): void {
    const open: { readonly node?: PathNode; key: string | number }[] = [];
    const reach = (line: number, column: number): PathNode | undefined => {
      const parent = open.at(-1);
      const node = parent ? parent.node?.children.get(parent.key) : root;
      if (typeof parent?.key === "number") parent.key++;
      if (node) node.value = [line, column];
      return node;
    };
    visit(
      this.#text,
      {
        onObjectBegin: (_offset, _length, line, column) => void open.push({ node: reach(line, column), key: "" }),
        onArrayBegin: (_offset, _length, line, column) => void open.push({ node: reach(line, column), key: 0 }),
        onObjectEnd: () => void open.pop(),
        onArrayEnd: () => void open.pop(),
        onLiteralValue: (_value, _offset, _length, line, column) => void reach(line, column),
        onObjectProperty: (name, _offset, _length, line, column) => {
          const parent = open[open.length - 1];
          const node = parent.node?.children.get((parent.key = name));
          if (node) node.key = [line, column];
        },
      },
      OPTIONS,
    );
  }
}
