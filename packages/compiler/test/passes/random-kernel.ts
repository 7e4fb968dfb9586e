import { Builder } from "../../src/ir/builder.js";
import type { Address, BoundMemory, Kernel, Register, ScalarType, Value } from "../../src/ir/ir.js";

// Random kernels made of what the optimiser reasons about: values near the edges of their ranges, comparisons that
// dominate their uses, clamped and guarded indices, counted loops, and exits from any depth.

export const WORKGROUP_SIZE = 8;
/** How many words of the output each invocation has. */
export const WORDS_EACH = 16;

const bound = (name: string, binding: number, isWritable: boolean): BoundMemory => {
  return { space: "storage", name, group: 0, binding, isWritable, bytes: 4, array: { offset: 0, stride: 4 } };
};
const INPUT = bound("input", 0, false);
const OUTPUT = bound("output", 1, true);
const EDGES = [
  0,
  0,
  1,
  1,
  2,
  3,
  4,
  5,
  7,
  8,
  15,
  16,
  31,
  32,
  33,
  -1,
  -2,
  -4,
  2 ** 30,
  2 ** 31,
  2 ** 31 - 1,
  2 ** 31 + 1,
];
const PRIVATE_WORDS = 4;

export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed + 1, 0x9e3779b9);
  }

  below(limit: number) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * limit);
  }

  pick<T>(choices: readonly T[]) {
    return choices[this.below(choices.length)];
  }

  edge() {
    return this.pick(EDGES);
  }
}

export function randomKernel(random: Random): Kernel {
  const b = new Builder();
  const local: Value = { kind: "position", type: "u32", name: "local", axis: 0 };
  const length: Value = { kind: "length", type: "u32", memory: INPUT };
  const array = b.memory("private", 4 * PRIVATE_WORDS);
  const values: Value[] = [local, length];
  const counters: Value[] = [];
  const labels: number[] = [];
  const variables: Register[] = [];
  const anyInteger = () => random.pick(["u32", "u32", "i32"] as const);
  const times = (count: number, write: () => void) => Array.from({ length: count }, write);

  function operand(type: ScalarType): Value {
    const choices = values.filter((value) => value.type === type);
    if (choices.length === 0 || random.below(4) === 0) return b.constant(type, random.edge());
    return random.pick(random.below(2) ? choices.slice(-3) : choices);
  }

  function condition(): Value {
    const type = anyInteger();
    const compared = b.op(random.pick(["lt", "lt", "le", "eq", "ne"] as const), operand(type), operand(type));
    const joined = random.below(4) ? compared : b.op(random.pick(["and", "or"] as const), compared, operand("bool"));
    values.push(joined);
    return random.below(4) ? joined : b.op("not", joined);
  }

  function indexed(memory: Address["memory"], count: Value, index: Value): Address {
    if (random.below(2)) return { memory, offset: 0, terms: [{ index, stride: 4 }], guard: b.op("lt", index, count) };
    return { memory, offset: 0, terms: [{ index: b.op("min", index, b.op("sub", count, 1)), stride: 4 }] };
  }

  function privateAddress() {
    const index = random.below(8) ? random.pick([b.constant("u32", random.below(5)), ...counters]) : operand("u32");
    return indexed(array, b.constant("u32", PRIVATE_WORDS), b.bitcast("u32", index));
  }

  function expression(): Value {
    const type = anyInteger();
    const [x, y] = [operand(type), operand(type)];
    const small = b.constant(type, 1 + random.below(8));
    return random.pick([
      () => b.op(random.pick(["add", "sub", "mul", "min", "max", "and", "or", "xor"] as const), x, y),
      () => b.op(random.pick(["add", "add", "sub", "mul", "min", "and", "div", "rem"] as const), x, small),
      () => b.op(random.pick(["shl", "shr"] as const), x, operand("u32")),
      () => b.op(random.pick(["div", "rem"] as const), x, b.op("select", b.op("le", y, 0), 1, y)),
      () => b.op(random.pick(["not", "neg", "abs", "countLeadingZeros", "countOneBits"] as const), x),
      () => b.op("select", condition(), x, y),
      () => b.convert(random.pick(["i32", "u32", "bool"] as const), random.below(4) ? x : condition()),
      () => b.load("u32", indexed(INPUT, length, operand("u32")))[0],
      () => b.load("u32", privateAddress())[0],
    ])();
  }

  /** Mixes a value into the invocation's own part of the output. */
  function record(value: Value) {
    const address = {
      memory: OUTPUT,
      offset: 4 * random.below(WORDS_EACH),
      terms: [{ index: local, stride: 4 * WORDS_EACH }],
    };
    b.store(address, [b.op("add", b.op("mul", b.load("u32", address)[0], 31), b.convert("u32", value))]);
  }

  function loop(depth: number) {
    const counter = b.variable(b.constant(anyInteger(), random.pick([0, 0, 1, -2, 2 ** 31 - 2])));
    const limit = random.below(2) ? b.constant(counter.type, random.below(6)) : operand(counter.type);
    const rounds = b.variable(b.constant("u32", 0));
    b.loop((label) => {
      b.exitIf(b.op("not", b.op(random.pick(["lt", "lt", "le"] as const), counter, limit)), label);
      b.exitIf(b.op("eq", rounds, random.pick([3, 5, 40 >> depth])), label);
      counters.push(counter);
      b.block((next) => body(depth, [label, next], [counter]));
      counters.pop();
      b.assign(counter, b.op("add", counter, random.pick([1, 1, 2])));
      b.assign(rounds, b.op("add", rounds, 1));
    });
  }

  function statement(depth: number) {
    const variable = random.pick(variables);
    const simple = [
      () => values.push(expression()),
      () => values.push(expression()),
      () => values.push(expression(), expression()),
      () => record(values.at(-1)!),
      () => record(expression()),
      () => b.assign(variable, operand(variable.type)),
      () => b.assign(variable, b.convert(variable.type, expression())),
      () => b.store(privateAddress(), [operand("u32")]),
      () => b.exitIf(condition(), random.pick(labels)),
    ];
    const nested = [
      () => b.if(condition(), () => body(depth + 1)),
      () =>
        b.if(
          condition(),
          () => body(depth + 1),
          () => body(depth + 1),
        ),
      () => b.block((label) => body(depth + 1, [label])),
      () => loop(depth + 1),
    ];
    random.pick(depth < 3 ? [...simple, ...nested] : simple)();
  }

  function body(depth: number, newLabels: number[] = [], newValues: Value[] = []) {
    const [valueCount, labelCount] = [values.length, labels.length];
    labels.push(...newLabels);
    values.push(...newValues);
    times(1 + random.below(7), () => statement(depth));
    if (random.below(8) === 0) b.exit(random.pick(labels));
    [values.length, labels.length] = [valueCount, labelCount];
  }

  for (let word = 0; word < PRIVATE_WORDS; word++) b.store({ memory: array, offset: 4 * word, terms: [] }, [local]);
  values.push(...b.load("u32", { memory: INPUT, offset: 0, terms: [{ index: local, stride: 4 }] }));
  values.push(b.bitcast("i32", values.at(-1)!));
  for (const type of ["u32", "u32", "i32", "bool"] as const) variables.push(b.variable(operand(type)));
  values.unshift(...variables);
  times(4, () => {
    b.block((label) => body(0, [label]));
    variables.forEach(record);
  });
  return {
    workgroupSize: [WORKGROUP_SIZE, 1, 1],
    bindings: [INPUT, OUTPUT],
    memories: b.memories,
    allowsDivergentSubgroups: false,
    body: b.statements,
    nextId: b.nextId,
  };
}
