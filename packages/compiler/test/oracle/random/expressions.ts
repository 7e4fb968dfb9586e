import { times } from "../runners/runner.js";
import { literal, STORED_BITS } from "./literals.js";
import { booleanForms, floatForms, integerForms, matrixForms, type Operands } from "./operators.js";
import { atRuntime, type Callee, oneOf, RUNTIME, type Scope, type Variable } from "./scope.js";
import { arrayOf, BOOL, contains, I32, isFloat, leavesOf, type Type, U32, vector, widthOf } from "./types.js";

const LETTERS = ["xyzw", "rgba"];

function index(scope: Scope, length: number, depth: number) {
  const { random, isPortable } = scope.module;
  if (depth <= 0 || random.chance(0.5)) return `${random.between(0, length - 1)}${random.pick(["", "u", "i"])}`;
  const value = expression(scope, U32, depth - 1);
  const mayLeave = !isPortable && scope.stage === RUNTIME && random.chance(0.4);
  const unsigned = mayLeave ? `${atRuntime(scope, U32, value)} % 7 - 1` : `${value} % ${length}`;
  return random.chance(0.7) ? unsigned : `i32(${unsigned})`;
}

/** Follows members and indices from `text` down to a part of the wanted type. */
export function descend(scope: Scope, text: string, type: Type, wanted: Type, depth: number): string {
  if (type.text === wanted.text) return text;
  const { random } = scope.module;
  const part = random.pick(type.parts.filter((each) => contains(each.type, wanted)));
  const at = type.parts.indexOf(part);
  if (type.kind === "vector" && random.chance(0.6)) return `${text}.${random.pick(LETTERS)[at]}`;
  const step = type.kind === "struct" ? `.m${at}` : `[${index(scope, type.parts.length, depth)}]`;
  return descend(scope, text + step, part.type, wanted, depth);
}

/** The type itself, or that of a part of it. A vector's components have no address. */
export function partOf(scope: Scope, type: Type, needsAddress = false): Type {
  const { random } = scope.module;
  if (type.kind === "scalar" || (needsAddress && type.kind === "vector")) return type;
  if (leavesOf(type).length < 20 && random.chance(type.kind === "vector" ? 0.6 : 0.3)) return type;
  return partOf(scope, random.pick(type.parts).type, needsAddress);
}

function hasAddressOf(type: Type, wanted: Type): boolean {
  return type.text === wanted.text || (type.kind !== "vector" && type.parts.some((p) => hasAddressOf(p.type, wanted)));
}

export function addressOf(scope: Scope, { text, type }: Pick<Variable, "text" | "type">, wanted: Type): string {
  if (type.text === wanted.text) return `&${text}`;
  const part = scope.module.random.pick(type.parts.filter((each) => hasAddressOf(each.type, wanted)));
  const step = type.kind === "struct" ? `.m${type.parts.indexOf(part)}` : `[${index(scope, type.parts.length, 2)}]`;
  return addressOf(scope, { text: text + step, type: part.type }, wanted);
}

export function call(scope: Scope, { name, parameters }: Callee, depth: number) {
  const { module } = scope;
  if (module.calls <= 0) return undefined;
  const pointees: Variable[] = [];
  for (const { type, space } of parameters.filter((parameter) => parameter.space)) {
    const candidates = scope.variables
      .filter((each) => each.memory?.space === space && !each.isGlobal && hasAddressOf(each.type, type))
      .filter((each) => !pointees.some(({ memory }) => memory!.root === each.memory!.root));
    if (candidates.length === 0) return undefined;
    pointees.push(module.random.pick(candidates));
  }
  module.calls--;
  const values = parameters.map(({ type, space }) =>
    space ? addressOf(scope, pointees.shift()!, type) : expression(scope, type, depth - 1),
  );
  return `${name}(${values.join(", ")})`;
}

function variable(scope: Scope, type: Type, depth: number) {
  const candidates = scope.variables.filter((each) => each.stage <= scope.stage && contains(each.type, type));
  if (candidates.length === 0) return undefined;
  // Using the latest variables again and again gives the optimiser facts to work with.
  const { random } = scope.module;
  const chosen = random.pick(random.chance(0.5) ? candidates.slice(-2) : candidates);
  return descend(scope, chosen.text, chosen.type, type, depth);
}

function construct(scope: Scope, type: Type, depth: number, bits: number): string {
  const { random } = scope.module;
  if (type.kind === "scalar") return literal(random, type.element!);
  if (random.chance(0.08) || leavesOf(type).length > 24) return `${type.text}()`;
  let parts = type.parts.map((part) => part.type);
  if (type.kind === "vector") {
    if (random.chance(0.2)) return `${type.text}(${expression(scope, parts[0], depth - 1, bits)})`;
    parts = [];
    for (let left = type.parts.length; left > 0; left -= widthOf(parts.at(-1)!)) {
      parts.push(vector(type.element!, random.between(1, left)));
    }
  } else if (type.kind === "matrix" && random.chance(0.2)) {
    parts = parts.flatMap((column) => column.parts.map((part) => part.type));
  }
  const name = random.chance(0.4) ? type.text.replace(/<.*/, "") : type.text;
  const partDepth = depth - (parts.length > 2 ? 2 : 1);
  return `${name}(${parts.map((part) => expression(scope, part, partDepth, bits)).join(", ")})`;
}

function swizzle(scope: Scope, type: Type, depth: number, bits: number) {
  const { random } = scope.module;
  const [width, letters] = [random.between(2, 4), random.pick(LETTERS)];
  const source = expression(scope, vector(type.element!, width), depth - 1, bits);
  return `${source}.${times(widthOf(type), () => letters[random.between(0, width - 1)]).join("")}`;
}

/** An element of a runtime-sized array. The compiler can often work out the range of its index. */
function lookUp(scope: Scope, depth: number) {
  const { random, isPortable } = scope.module;
  const at = atRuntime(scope, U32, expression(scope, U32, depth - 2));
  const length = "arrayLength(&vTable)";
  const inside = [`${at} % ${length}`, `min(${at}, ${length} - 1)`, `(${at} & 3) * 2 + 1`];
  return `vTable[${random.pick(isPortable ? inside : [...inside, at, `${at} % 12 - 2`, `${at} * 4 + 1`, `${at} + 3`])}]`;
}

/** A test of an element of a runtime-sized array, which is read only if it exists. */
function checkedLookUp(scope: Scope) {
  const { random } = scope.module;
  const known = scope.variables.filter(({ type }) => type.text === U32.text).map(({ text }) => text);
  const at = random.pick([`${random.between(0, 20)}`, ...known.filter((text) => /^v\d+$/.test(text)).slice(-2)]);
  return `(${at} < arrayLength(&vTable) && vTable[${at}] > 9)`;
}

/** The functions whose results are defined whichever invocations are active. */
function exchange(scope: Scope, type: Type, depth: number) {
  const { random } = scope.module;
  if (type.text === BOOL.text) {
    return random.chance(0.3)
      ? "subgroupElect()"
      : `subgroup${random.pick(["All", "Any"])}(${expression(scope, BOOL, depth - 1)})`;
  }
  if (type.text === U32.text && random.chance(0.3)) return `subgroupBallot(${expression(scope, BOOL, depth - 1)}).x`;
  const sums = isFloat(type) ? [] : ["Add", "Mul", "Xor", "And", "Or", "InclusiveAdd", "ExclusiveAdd", "ExclusiveMul"];
  const name = random.pick(["Min", "Max", "BroadcastFirst", ...sums]);
  return type.element !== "bool" && `subgroup${name}(${expression(scope, type, depth - 1)})`;
}

/** An expression of exactly this type. Its floats are whole numbers of at most two to the power `bits`. */
export function expression(scope: Scope, type: Type, depth: number, bits = STORED_BITS): string {
  const { random, callees, isPortable } = scope.module;
  if (depth <= 0) return (random.chance(0.75) && variable(scope, type, 0)) || construct(scope, type, 0, bits);

  const isRuntime = scope.stage === RUNTIME;
  const of = (operand: Type, operandBits = STORED_BITS) =>
    expression(scope, operand, depth - random.between(1, 2), operandBits);
  const operands: Operands = { ...scope.module, of, late: isRuntime && ((late) => atRuntime(scope, late, of(late))) };
  const isSimple = type.kind === "scalar" || type.kind === "vector";
  if (type.element && random.chance(0.65)) {
    if (!isSimple) return oneOf(random, matrixForms(operands, type, bits));
    if (isFloat(type)) return oneOf(random, floatForms(operands, type, bits));
    return oneOf(random, (type.element === "bool" ? booleanForms : integerForms)(operands, type));
  }
  const matches = isRuntime ? callees.filter(({ result }) => result && contains(result, type)) : [];
  function fromCall() {
    const callee = random.pick(matches);
    const text = call(scope, callee, depth);
    return text && descend(scope, text, callee.result!, type, depth - 1);
  }
  const condition = () => of(random.pick([BOOL, vector("bool", widthOf(type))]));
  const list = arrayOf(type, 2);
  return oneOf(random, [
    () => variable(scope, type, depth),
    () => variable(scope, type, depth),
    () => construct(scope, type, depth, bits),
    matches.length > 0 && fromCall,
    matches.length > 0 && fromCall,
    isSimple && (() => swizzle(scope, type, depth, bits)),
    isSimple && (() => `select(${of(type, bits)}, ${of(type, bits)}, ${condition()})`),
    isRuntime && (() => random.chance(0.4) && descend(scope, of(list), list, type, depth)),
    isRuntime && type.text === U32.text && (() => lookUp(scope, depth)),
    isRuntime && type.text === BOOL.text && (() => checkedLookUp(scope)),
    isRuntime && isSimple && !isPortable && (() => exchange(scope, type, depth)),
    isRuntime && type.text === I32.text && (() => "i32(arrayLength(&vStates))"),
  ]);
}
