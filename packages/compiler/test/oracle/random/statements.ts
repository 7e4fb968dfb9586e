import { times } from "../runners/runner.js";
import { addressOf, call, descend, expression, partOf } from "./expressions.js";
import { abstract, literal, randomValue, STORED_BITS } from "./literals.js";
import { relatedIntegers } from "./related-integers.js";
import { atRuntime, CONSTANT, type Form, nested, newName, oneOf, RUNTIME, type Scope } from "./scope.js";
import { BOOL, I32, isFloat, leavesOf, type Type, U32, vector, widthOf } from "./types.js";

// Each statement has a line of its own, so that a failing program can be reduced by deleting lines.

const DEPTH = 3;

const indent = (text: string) => text.replaceAll(/^/gm, "  ");

export function block(scope: Scope, depth: number, last = () => "") {
  const lines = times(scope.module.random.between(1, 3), () => statement(scope, depth - 1));
  return `{\n${indent([...lines, last()].filter(Boolean).join("\n"))}\n}`;
}

/** Mixes some scalars of a value into a word of `vNotes` that belongs to this statement and this invocation. */
export function note(scope: Scope, text: string, type: Type) {
  const { module } = scope;
  const name = newName(scope, "v");
  const leaves = leavesOf(type);
  const words = (leaves.length <= 4 ? leaves : times(4, () => module.random.pick(leaves))).map(({ path, element }) =>
    element[0] === "f" ? `u32(i32(${name}${path}))` : `u32(${name}${path})`,
  );
  const mixed = words.reduce((sum, word) => `(${sum}) * 31 + ${word}`);
  return `{ let ${name} = ${text}; note(${module.notes++}, ${mixed}); }`;
}

function declaration(scope: Scope) {
  const { random, types, isPortable } = scope.module;
  const keyword = random.pick(["var", "var", "var", "let", "let", "const"]);
  const [type, stage] = [
    random.chance(0.3) ? random.pick([I32, U32]) : types.any(),
    keyword === "const" ? CONSTANT : RUNTIME,
  ];
  const name = newName(scope, keyword === "const" ? "C" : "v");
  const value = expression({ ...scope, stage }, type, DEPTH);
  const memory = keyword === "var" ? { space: "function", root: name } : undefined;
  scope.variables.push({ text: name, type, stage, memory });
  // Dawn fails to zero a variable with no initializer in the later rounds of a loop.
  if (memory && random.chance(0.2)) return `var ${name}${isPortable ? ` = ${type.text}()` : `: ${type.text}`};`;
  return `${keyword} ${name}${random.chance(0.3) ? `: ${type.text}` : ""} = ${value};`;
}

function writable(scope: Scope) {
  return scope.module.random.pick(scope.variables.filter(({ memory }) => memory));
}

function pointer(scope: Scope) {
  const [target, name] = [writable(scope), newName(scope, "v")];
  const type = partOf(scope, target.type, true);
  const address = addressOf(scope, target, type);
  scope.variables.push({ ...target, text: `(*${name})`, type });
  return `let ${name} = ${address};`;
}

function assignment(scope: Scope) {
  const { random } = scope.module;
  const target = writable(scope);
  const type = partOf(scope, target.type);
  const place = descend(scope, target.text, target.type, type, 2);
  const value = () => expression(scope, type, DEPTH);
  const late = (of: Type) => atRuntime(scope, of, expression(scope, of, 2));
  const isInteger = type.element === "i32" || type.element === "u32";
  return oneOf(random, [
    () => `${place} = ${value()};`,
    isInteger && (() => `${place} ${random.pick(["+", "-", "*", "&", "|", "^"])}= ${value()};`),
    isInteger && (() => `${place} ${random.pick(["/", "%"])}= ${late(type)};`),
    isInteger && (() => `${place} ${random.pick(["<<", ">>"])}= ${late(vector("u32", widthOf(type)))};`),
    isInteger && type.kind === "scalar" && (() => `${place}${random.pick(["++", "--"])};`),
    isInteger && type.kind === "scalar" && (() => `${place} = ${abstract(random, type.element as "i32")};`),
    isFloat(type) && (() => random.chance(0.3) && `${place} *= -1;`),
    type.element === "bool" && (() => `${place} ${random.pick(["&", "|"])}= ${value()};`),
  ]);
}

function jump(scope: Scope) {
  const { module, canBreak, canContinue, returns } = scope;
  const jumps = [canBreak && "break;", canContinue && "continue;", returns && "return"].filter(Boolean) as string[];
  if (jumps.length === 0) return "";
  const chosen = module.random.pick(jumps);
  return chosen === "return" ? `return${returns!.type ? ` ${expression(scope, returns!.type, 2)}` : ""};` : chosen;
}

function branch(scope: Scope, depth: number) {
  const inner = nested(scope);
  return block(inner, depth, () => (scope.module.random.chance(0.35) ? jump(inner) : ""));
}

/** A loop over a few values of a counter, which may run downwards or wrap around. */
function countingLoop(scope: Scope, depth: number) {
  const { random } = scope.module;
  const [type, counter] = [random.pick([I32, U32]), newName(scope, "v")];
  const [first, step, count] = [
    randomValue(random, type.element!),
    random.pick([1, 1, 2, 5, -1]),
    random.between(0, 3),
  ];
  const fitted = (value: number) => (type === I32 ? value | 0 : value >>> 0);
  const [start, end] = [first, first + step * count].map((value) => literal(random, type.element!, fitted(value)));
  const wraps = fitted(first + step * count) !== first + step * count;
  const test = `${counter} ${wraps ? "!=" : step > 0 ? "<" : ">"} ${end}`;
  const inner = nested(scope, { canBreak: true, canContinue: true });
  inner.variables.push({ text: counter, type, stage: RUNTIME });
  const unknown = random.chance(0.5) ? ` + ${type.text}(arrayLength(&vTable) / 64)` : "";
  return `for (var ${counter} = ${start}${unknown}; ${test}; ${counter} ${step > 0 ? "+" : "-"}= ${Math.abs(step)}) ${block(inner, depth)}`;
}

function conditional(scope: Scope, depth: number): string {
  const { random } = scope.module;
  const start = `if ${expression(scope, BOOL, DEPTH)} ${branch(scope, depth)}`;
  if (random.chance(0.5)) return start;
  // One way always leads on, or a loop around it might have no way to end.
  return `${start} else ${random.chance(0.3) ? conditional(scope, depth) : block(nested(scope), depth)}`;
}

function selection(scope: Scope, depth: number) {
  const { random } = scope.module;
  const type = random.pick([I32, U32]);
  const clauses: string[][] = times(random.between(1, 3), () => []);
  for (const label of ["0", "1", "default", "2", type === I32 ? "-1" : "3u"]) random.pick(clauses).push(label);
  const inner = { ...scope, canBreak: true };
  const cases = clauses
    .filter((labels) => labels.length > 0)
    .map((labels, index) => {
      const head = labels.join() === "default" ? "default" : `case ${labels.join(", ")}`;
      return `${head}${random.pick([":", ""])} ${index > 0 ? branch(inner, depth) : block(nested(inner), depth)}`;
    });
  return `switch ${expression(scope, type, 2)} % 5 {\n${indent(cases.join("\n"))}\n}`;
}

/** Every loop has a counter, which nothing else may write. */
function loop(scope: Scope, depth: number) {
  const { random } = scope.module;
  const counter = newName(scope, "v");
  const limit = random.chance(0.5) ? `${random.between(1, 4)}` : `min(${expression(scope, U32, 2)} % 5, 3)`;
  const inner = nested(scope, { canBreak: true, canContinue: true });
  inner.variables.push({ text: counter, type: U32, stage: RUNTIME });
  function continuing() {
    const last = nested(scope, { canBreak: false, canContinue: false, returns: undefined });
    return `continuing ${block(last, depth - 1, () => `${counter}++;\nbreak if ${counter} >= ${limit};`)}`;
  }
  return oneOf(random, [
    () => `for (var ${counter} = 0u; ${counter} < ${limit}; ${counter}++) ${block(inner, depth)}`,
    () => `var ${counter} = 0u;\nwhile ${counter} < ${limit} ${block(inner, depth).replace("{", `{ ${counter}++;`)}`,
    () => `var ${counter} = 0u;\nloop ${block(inner, depth, continuing)}`,
  ]);
}

/** Each shared cell sees only operations that commute. Results are used only from the invocation's own cell. */
function atomic(scope: Scope) {
  const { random } = scope.module;
  const [name, type] = random.pick([["vAtomics.signs", I32] as const, ["vCounts", U32] as const]);
  const value = () => expression(scope, type, 2);
  const operations = ["Add", "Min", "Max", "And", "Or", "Xor"];
  const cell = random.between(0, operations.length - 1);
  const operation = cell === 0 ? random.pick(["Add", "Sub"]) : operations[cell];
  if (random.chance(0.5)) return `atomic${operation}(&${name}[${cell}], ${value()});`;
  const own = "&vAtomics.own[vIndex]";
  const operand = expression(scope, U32, 2);
  return oneOf(random, [
    () => note(scope, `atomic${random.pick([operation, "Exchange"])}(${own}, ${operand})`, U32),
    () => note(scope, `atomicLoad(${own})`, U32),
    () => note(scope, `swap(${random.pick([`atomicLoad(${own})`, "1"])}, ${operand})`, U32),
    () => `atomicStore(${own}, ${operand});`,
  ]);
}

export function statement(scope: Scope, depth: number): string {
  const { random, types, callees } = scope.module;
  function observe() {
    const type = random.chance(0.5) ? partOf(scope, random.pick(scope.variables).type) : types.any("own", 0);
    const bits = type.element ? { f32: 20, f16: 8 }[type.element] : STORED_BITS;
    return note(scope, expression(scope, type, DEPTH + 1, bits), type);
  }
  function invoke() {
    const callee = random.pick(callees);
    const text = callee && call(scope, callee, DEPTH);
    return text && (callee.result && random.chance(0.7) ? note(scope, text, callee.result) : `${text};`);
  }
  const compound: Form[] = [
    () => conditional(scope, depth),
    () => conditional(scope, depth),
    () => selection(scope, depth),
    () => loop(scope, depth),
    () => countingLoop(scope, depth),
  ];
  return oneOf(random, [
    ...times(3, () => observe),
    ...times(3, () => () => assignment(scope)),
    ...times(2, () => () => declaration(scope)),
    ...times(2, () => invoke),
    () => relatedIntegers(scope),
    () => pointer(scope),
    () => atomic(scope),
    () => random.chance(0.2) && `_ = ${expression(scope, types.any(), DEPTH)};`,
    ...(depth > 0 ? compound : []),
  ]);
}
