// The syntax tree. Types are written as expressions, as they are in WGSL's grammar.

/** A range of the source, in UTF-16 code units, without its end. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

interface Node<Kind extends string> {
  readonly kind: Kind;
  readonly line: number;
}

/** A name, with the arguments in its angle brackets. */
export interface Name extends Node<"name"> {
  readonly name: string;
  readonly template?: readonly Expression[];
}

export interface Call extends Node<"call"> {
  readonly callee: Name;
  readonly args: readonly Expression[];
}

export interface Binary extends Node<"binary"> {
  readonly operator: string;
  readonly left: Expression;
  readonly right: Expression;
}

export type Expression =
  | Name
  | Call
  | Binary
  | (Node<"literal"> & { readonly text: string })
  | (Node<"unary"> & { readonly operator: string; readonly operand: Expression })
  | (Node<"index"> & { readonly base: Expression; readonly index: Expression })
  | (Node<"member"> & { readonly base: Expression; readonly member: string });

export interface Attribute {
  readonly name: string;
  readonly args: readonly Expression[];
  /** What stands between its parentheses. */
  readonly span: Span;
  readonly line: number;
}

/** A member of a struct, or a parameter of a function. */
export interface Field {
  readonly name: string;
  readonly type: Name;
  readonly attributes: readonly Attribute[];
  readonly line: number;
}

export interface Variable extends Node<"var" | "let" | "const" | "override"> {
  readonly name: string;
  /** The address space and the access mode of a `var`, as far as they are written. */
  readonly template: readonly Expression[];
  readonly type?: Name;
  readonly initializer?: Expression;
  readonly attributes: readonly Attribute[];
}

export interface Assertion extends Node<"assert"> {
  readonly condition: Expression;
}

/** The operator of `+=` is `+`, and that of `=` is empty. `_` has no target, and `++` and `--` have no value. */
export interface Assignment extends Node<"assign"> {
  readonly target?: Expression;
  readonly operator: string;
  readonly value?: Expression;
}

/** `loop`, `while` and `for`. */
export interface Loop extends Node<"loop"> {
  readonly condition?: Expression;
  readonly body: Block;
  readonly continuing: Block;
  readonly breakIf?: Expression;
}

export interface Switch extends Node<"switch"> {
  readonly selector: Expression;
  readonly clauses: readonly { readonly cases: readonly (Expression | "default")[]; readonly body: Block }[];
}

export type Statement =
  | Variable
  | Assertion
  | Assignment
  | Call
  | Loop
  | Switch
  | Node<"break" | "continue" | "discard">
  | (Node<"block"> & { readonly body: Block })
  | (Node<"return"> & { readonly value?: Expression })
  | (Node<"if"> & { readonly condition: Expression; readonly consequent: Block; readonly alternative: Block });

export type Block = readonly Statement[];

export interface FunctionDeclaration extends Node<"fn"> {
  readonly name: string;
  readonly attributes: readonly Attribute[];
  readonly parameters: readonly Field[];
  readonly result?: Name;
  readonly body: Block;
}

export interface StructDeclaration extends Node<"struct"> {
  readonly name: string;
  readonly members: readonly Field[];
}

export type Declaration = (
  | Variable
  | FunctionDeclaration
  | StructDeclaration
  | (Node<"alias"> & { readonly name: string; readonly type: Name })
) & {
  /** The names in it that it does not declare itself, each with the line of its first use. */
  readonly uses: ReadonlyMap<string, number>;
};

export interface Shader {
  /** The names after `enable` and `requires`. */
  readonly directives: readonly { readonly keyword: string; readonly name: string; readonly line: number }[];
  readonly declarations: ReadonlyMap<string, Declaration>;
  readonly assertions: readonly Assertion[];
  /** Every use of a name that no function declares. */
  readonly references: readonly (Span & { readonly text: string })[];
  readonly allowsDivergentSubgroups: boolean;
  /** Whether the type `f64` or a literal of it is written anywhere. */
  readonly usesF64: boolean;
}

export function findAttribute(
  owner: { readonly attributes: readonly Attribute[] },
  name: string,
): Attribute | undefined {
  return owner.attributes.find((attribute) => attribute.name === name);
}

/** A function that has one is an entry point. */
export function stagesOf(declaration: FunctionDeclaration): string[] {
  return ["compute", "vertex", "fragment"].filter((stage) => findAttribute(declaration, stage));
}
