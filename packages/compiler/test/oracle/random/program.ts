import { Random } from "../../../../runtime/test/schedules/random.js";
import { type Buffers, type Dispatch, read, type Scalar, times, write } from "../runners/runner.js";
import { expression, partOf } from "./expressions.js";
import { randomValue } from "./literals.js";
import { CONSTANT, type Module, nested, newName, oneOf, OVERRIDE, RUNTIME, type Scope } from "./scope.js";
import { note, statement } from "./statements.js";
import { arrayOf, I32, type Leaf, leavesOf, scalar, type Type, Types, U32, vector } from "./types.js";

// A random program is well typed, ends, and has one right result. An invocation writes only what is its own, except by
// atomics that commute, and reads what another wrote only across a barrier.

export interface RandomProgram extends Dispatch {
  /** The scalars in each buffer that the program writes. */
  readonly leaves: Record<string, Leaf[]>;
}

const WORKGROUP_SIZES = [[1], [4], [3, 2], [2, 2, 2], [5], [34]];
const GRIDS = [[1], [2], [1, 2], [1, 1, 2]];
const POSITIONS = { vLocal: "local_invocation_id", vGlobal: "global_invocation_id", vGroup: "workgroup_id" };
const STORAGE = "storage";

const product = (factors: number[]) => factors.reduce((a, b) => a * b);

/** The padding is random too, since a store must leave it alone. */
function randomBytes(random: Random, type: Type) {
  const bytes = new Uint8Array(random.words(Math.ceil(type.size / 4)).buffer);
  for (const { element, offset } of leavesOf(type))
    write(bytes, element as Scalar, offset, randomValue(random, element));
  return bytes;
}

function constant(scope: Scope) {
  const [type, name] = [scope.module.types.any(), newName(scope, "C")];
  const value = expression({ ...scope, stage: CONSTANT }, type, 3);
  scope.variables.push({ text: name, type, stage: CONSTANT });
  return `const ${name} = ${value};`;
}

function override(scope: Scope, constants: Record<string, number>) {
  const { random, types, names: id } = scope.module;
  const [type, name] = [scalar(types.element()), newName(scope, "O")];
  const [isGiven, hasId] = [random.chance(0.5), random.chance(0.3)];
  if (isGiven) constants[hasId ? id : name] = randomValue(random, type.element!);
  const value = isGiven && random.chance(0.5) ? "" : ` = ${expression({ ...scope, stage: OVERRIDE }, type, 2)}`;
  scope.variables.push({ text: name, type, stage: OVERRIDE });
  return `${hasId ? `@id(${id}) ` : ""}override ${name}: ${type.text}${value};`;
}

function privateVariable(scope: Scope, isGlobal: boolean) {
  const { random, types } = scope.module;
  const [type, name] = [types.any(), newName(scope, "v")];
  const value = random.chance(0.6) ? ` = ${expression({ ...scope, stage: random.between(0, 1) }, type, 2)}` : "";
  scope.variables.push({ text: name, type, stage: RUNTIME, memory: { space: "private", root: name }, isGlobal });
  return `var<private> ${name}: ${type.text}${value};`;
}

/** An array that nothing writes, and that is too long to be indexed by selecting. */
function table(scope: Scope) {
  const { random, types } = scope.module;
  const type = arrayOf(random.pick([U32, scalar(types.element()), types.simple()]), random.between(17, 21));
  const values = type.parts.map((part) => expression({ ...scope, stage: CONSTANT }, part.type, 0));
  const [keyword, name, stage] = random.chance(0.5)
    ? ["const", newName(scope, "C"), CONSTANT]
    : ["var<private>", newName(scope, "v"), RUNTIME];
  scope.variables.push({ text: name, type, stage });
  return `${keyword} ${name} = ${type.text}(${values.join(", ")});`;
}

/** A function has the global variables. It reaches the entry point's others through pointers. */
function helper(main: Scope) {
  const { module } = main;
  const { random, types } = module;
  const result = random.pick([undefined, U32, U32, I32, types.simple(), types.any()]);
  const variables = main.variables.filter(({ memory, isGlobal }) => !memory || isGlobal);
  const scope: Scope = { ...main, variables, returns: { type: result } };
  const parameters = times(random.between(0, 3), () => {
    const name = newName(scope, "v");
    const target = random.chance(0.4) && random.pick(main.variables.filter((each) => each.memory && !each.isGlobal));
    const [type, space] = target ? [partOf(scope, target.type, true), target.memory!.space] : [types.any()];
    const memory = space ? { space, root: name } : undefined;
    variables.push({ text: space ? `(*${name})` : name, type, stage: RUNTIME, memory });
    const pointer = `ptr<${space}, ${type.text}${space === STORAGE ? ", read_write" : ""}>`;
    return { type, space, text: `${name}: ${space ? pointer : type.text}` };
  });
  module.calls = 2;
  const body = times(random.between(1, 3), () => statement(scope, 2));
  // Any two calls then give away the order in which they were made.
  body.unshift(`vCalls = vCalls * 3 + ${module.callees.length + 1};`);
  if (result) body.push(`return ${expression(scope, result, 3)};`);
  const name = newName(scope, "fn");
  module.callees.push({ name, parameters, result });
  const signature = `${name}(${parameters.map(({ text }) => text).join(", ")})${result ? ` -> ${result.text}` : ""}`;
  return `fn ${signature} {\n${body.join("\n").replaceAll(/^/gm, "  ")}\n}`;
}

/** Statements of the entry point that the whole workgroup reaches together, so that barriers may stand among them. */
function uniformStatement(scope: Scope, shared: Type, size: number, depth: number): string {
  const { random } = scope.module;
  const name = newName(scope, "v");
  function body() {
    const inner = nested(scope);
    const lines = times(random.between(1, 3), () => uniformStatement(inner, shared, size, depth - 1));
    return `{\n${lines.join("\n").replaceAll(/^/gm, "  ")}\n}`;
  }
  function exchange() {
    const other = `vShared[(vLocalIndex + ${random.between(1, 40)}) % ${size}]`;
    const count = `atomicLoad(&vCounts[${random.between(0, 5)}])`;
    const [value, type] = random.pick([
      [other, shared],
      [other, shared],
      [`workgroupUniformLoad(&vShared[${random.between(0, size - 1)}])`, shared],
      [count, U32],
    ] as const);
    scope.variables.push({ text: name, type, stage: RUNTIME });
    return `workgroupBarrier(); let ${name} = ${value}; workgroupBarrier();\n${note(scope, name, type)}`;
  }
  const uniform = () => random.pick(["vGroup.x", "vGroup.y", "vGroups.z", "arrayLength(&vStates)"]);
  const leave = () => `if ${name} == ${uniform()} { ${random.pick(["break", "continue"])}; }`;
  return oneOf(random, [
    ...times(8, () => () => statement(scope, 2)),
    exchange,
    exchange,
    depth > 0 && (() => `if ${uniform()} % 2 == ${random.between(0, 1)} ${body()} else ${body()}`),
    depth > 0 && (() => `for (var ${name} = 0u; ${name} < 3; ${name}++) ${body().replace(/}$/, `  ${leave()}\n}`)}`),
  ]);
}

export function randomProgram(seed: number, { allowsHalves = true, isPortable = true } = {}): RandomProgram {
  const random = new Random(seed);
  const hasHalves = random.chance(0.4) && allowsHalves;
  const types = new Types(random, hasHalves);
  const module: Module = { random, types, isPortable, callees: [], opaque: [], names: 0, notes: 0, calls: 0 };
  const scope: Scope = { module, variables: [], stage: RUNTIME };
  const [workgroupSize, groups] = [random.pick(WORKGROUP_SIZES), random.pick(GRIDS)];
  const [size, invocations] = [product(workgroupSize), product([...workgroupSize, ...groups])];
  const [input, uniforms, state] = (["storage", "uniform", "storage"] as const).map((at) => types.struct(at, 3, 4));
  const [shared, local] = [types.any(), types.any()];
  const constants: Record<string, number> = {};
  const declarations = [
    ...times(random.between(0, 3), () => constant(scope)),
    ...times(random.between(0, 3), () => override(scope, constants)),
    ...times(random.between(0, 2), () => table(scope)),
    ...times(3, (index) => privateVariable(scope, index > 0)),
  ];
  const own = (text: string, type: Type, space: string, isGlobal: boolean) =>
    scope.variables.push({ text, type, stage: RUNTIME, memory: { space, root: text }, isGlobal });
  const readable = (text: string, type: Type) => scope.variables.push({ text, type, stage: RUNTIME });
  readable("vInput", input);
  readable("vUniforms", uniforms);
  readable("vIndex", U32);
  own("vCalls", U32, "private", true);
  own("vStates[vIndex]", state, STORAGE, random.chance(0.5));
  own("vShared[vLocalIndex]", shared, "workgroup", false);
  own("vOwn", local, "function", false);
  declarations.push(...times(random.between(1, 3), () => helper(scope)));

  for (const name of Object.keys(POSITIONS)) readable(name, vector("u32", 3));
  module.calls = 5;
  const body = [
    ...times(random.between(5, 8), () => uniformStatement(scope, shared, size, 1)),
    statement({ ...scope, returns: {} }, 2),
    ...scope.variables.filter(({ memory }) => memory).map(({ text, type }) => note(scope, text, type)),
  ];
  // The order of declarations means nothing in WGSL.
  if (random.chance(0.5)) declarations.reverse();
  const positions = Object.entries({ ...POSITIONS, vGroups: "num_workgroups" });
  const wgsl = `${hasHalves ? "enable f16;" : ""} ${isPortable ? "" : "enable subgroups; diagnostic(off, subgroup_uniformity);"}
${types.declarations.join("\n")}
struct Atomics { signs: array<atomic<i32>, 6>, own: array<atomic<u32>> }
@group(0) @binding(0) var<storage> vInput: ${input.text};
@group(0) @binding(${random.pick([1, 6])}) var<uniform> vUniforms: ${uniforms.text};
@group(0) @binding(2) var<storage, read_write> vStates: array<${state.text}>;
@group(0) @binding(3) var<storage, read_write> vAtomics: Atomics;
@group(0) @binding(4) var<storage, read_write> vNotes: array<array<u32, ${module.notes}>>;
@group(0) @binding(5) var<storage> vTable: array<u32>;
var<workgroup> vShared: array<${shared.text}, ${size}>;
var<workgroup> vCounts: array<atomic<u32>, 6>;
var<private> vIndex: u32;
var<private> vCalls: u32;
fn note(at: u32, word: u32) { vNotes[vIndex][at] = vNotes[vIndex][at] * 1000003 + word + 1; }
fn swap(old: u32, word: u32) -> u32 { loop { let r = atomicCompareExchangeWeak(&vAtomics.own[vIndex], old, word); if r.exchanged || r.old_value != old { return r.old_value + u32(r.exchanged); } } }
${module.opaque.map((type, index) => `fn opaque${index}(x: ${type}) -> ${type} { return x; }`).join("\n")}
${declarations.join("\n")}
@compute @workgroup_size(${workgroupSize.join(", ")})
fn main(@builtin(local_invocation_index) vLocalIndex: u32, ${positions.map(([name, builtin]) => `@builtin(${builtin}) ${name}: vec3u`).join(", ")}) {
  vIndex = (vGroup.x + vGroup.y + vGroup.z) * ${size} + vLocalIndex;
  var vOwn: ${local.text};
${body.join("\n").replaceAll(/^/gm, "  ")}
}`;

  const written = {
    vNotes: arrayOf(arrayOf(U32, module.notes), invocations),
    vStates: arrayOf(state, invocations),
    vAtomics: arrayOf(U32, 6 + invocations),
  };
  const buffers = {
    vNotes: new Uint8Array(written.vNotes.size),
    vStates: randomBytes(random, written.vStates),
    vAtomics: randomBytes(random, written.vAtomics),
    vTable: randomBytes(random, arrayOf(U32, 9)),
    vInput: randomBytes(random, input),
    vUniforms: randomBytes(random, uniforms),
  };
  const leaves = Object.fromEntries(Object.entries(written).map(([name, type]) => [name, leavesOf(type)]));
  return { wgsl, constants, groups, buffers, leaves };
}

/** Scalars are compared by value, since WGSL leaves the sign of a zero open. The padding is compared by its bytes. */
export function differences({ leaves }: RandomProgram, actual: Buffers, expected: Buffers) {
  const found: string[] = [];
  for (const [name, wanted] of Object.entries(expected)) {
    const padding = actual[name].slice();
    for (const { path, element, offset } of leaves[name] ?? []) {
      const [value, right] = [padding, wanted].map((bytes) => read(bytes, element as Scalar, offset));
      if (value !== right) found.push(`${name}${path} is ${value}, not ${right}`);
      write(padding, element as Scalar, offset, right);
    }
    const changed = padding.findIndex((byte, offset) => byte !== wanted[offset]);
    if (changed >= 0) found.push(`byte ${changed} of ${name} has changed`);
  }
  return found;
}
