// The instructions, as NVIDIA's PTX manual describes them. Each rule has a pattern for the opcode, and a function that
// gives JavaScript from the entry's `Operands`, the instruction's operands, and the groups of the pattern.
import { decode, encode } from "./operands.js";

const FLOAT = "(f16|f32|f64)";
const INTEGER = "([us](?:32|64))";
const NUMBER = "([us](?:32|64)|f16|f32|f64)";
const ANY = "(pred|[bus](?:8|16|32|64)|f16|f32|f64)";

const OPERATORS = { add: "+", sub: "-", mul: "*", div: "/", and: "&", or: "|", xor: "^" };
const RELATIONS = { eq: "===", ne: "!==", lt: "<", le: "<=", gt: ">", ge: ">=" };
const ROUNDINGS = { rni: "nearest", rzi: "Math.trunc", rmi: "Math.floor", rpi: "Math.ceil" };
const ACCESSORS = { 8: "Int8", 16: "Int16", 32: "Int32", 64: "BigInt64" };

/** A rule for an instruction whose last group is the type of all its operands. */
function typed(pattern, expression) {
  return [
    pattern,
    (names, [to, ...from], groups) => {
      const type = groups.at(-1);
      const values = from.map((operand) => names.read(operand, type));
      return names.write(to, type, expression(values, ...groups));
    },
  ];
}

function product(a, b, type) {
  return type.endsWith("32") ? `Math.imul(${a}, ${b})` : `${a} * ${b}`;
}

function compare(names, [to, ...from], [relation, unordered, type]) {
  const [a, b] = from.map((operand) => names.read(operand, type));
  if (type === "b64") return names.set(to, `${relation === "ne" ? "!" : ""}Object.is(${a}, ${b})`);
  const holds = `${a} ${RELATIONS[relation]} ${b}`;
  if (type[0] !== "f") return names.set(to, holds);
  const hasNaN = `(Number.isNaN(${a}) || Number.isNaN(${b}))`;
  return names.set(to, relation === "nan" ? hasNaN : `${hasNaN} ? ${unordered === "u"} : ${holds}`);
}

function move(names, [to, from], [type]) {
  if (!Array.isArray(to) && !Array.isArray(from)) return names.set(to, names.bits(from, type));
  if (type !== "b64" || (names.typeOf(Array.isArray(to) ? from : to) ?? "f64") !== "f64")
    throw new Error("only an f64 has halves");
  if (Array.isArray(from)) return names.set(to, `fromWords(${from.map((word) => names.bits(word, "b32"))})`);
  return ["lowWord", "highWord"].map((half, i) => names.set(to[i], `${half}(${names.bits(from, "f64")})`)).join(" ");
}

function convertToInteger(names, [to, from], [rounding, type, fromType]) {
  const least = type === "s32" ? -(2 ** 31) : 0;
  const whole = `${ROUNDINGS[rounding]}(${names.read(from, fromType)})`;
  return names.write(
    to,
    type,
    `saturate(${whole}, ${least}, ${least + 2 ** 32 - 1}, ${fromType === "f64" ? 2 ** 31 : 0})`,
  );
}

function shift(names, [to, value, count], [direction, type]) {
  const [a, n] = [names.read(value, type), names.read(count, "u32")];
  if (type === "b64") return names.set(to, `${a} * 2 ** ${n}`);
  if (type === "s32") return names.set(to, `${a} >> Math.min(${n}, 31)`);
  return names.write(to, type, `${n} > 31 ? 0 : ${a} ${direction === "l" ? "<<" : ">>>"} ${n}`);
}

/** Code that finds `count` values in memory, and code that gets and sets each as a register would hold it. */
function access(names, space, address, type, register, count = 1) {
  const bytes = type.slice(1) / 8;
  const isDouble = type === "f64" || (type === "b64" && names.typeOf(register) === "f64");
  const isBig = bytes === 8 && !isDouble;
  const call = (verb, i) =>
    `place.view.${verb}${isDouble ? "Float64" : ACCESSORS[8 * bytes]}(place.offset + ${i * bytes}`;
  const extend = (bits) => (isBig ? `toNumber(${bits})` : bytes < 4 ? decode(type, bits) : bits);
  return {
    find: `place = thread.find("${space}", ${names.address(address)}, ${bytes * count});`,
    get: (i) => extend(`${call("get", i)}, true)`),
    set: (i, bits) => `${call("set", i)}, ${isBig ? `BigInt(${bits})` : bits}, true);`,
  };
}

function load(names, [to, address], [space, type]) {
  const registers = [to].flat();
  const { find, get } = access(names, space, address, type, registers[0], registers.length);
  return find + registers.map((register, i) => names.set(register, get(i))).join(" ");
}

function store(names, [address, from], [space, type]) {
  const values = [from].flat();
  const { find, set } = access(names, space, address, type, values[0], values.length);
  return find + values.map((value, i) => set(i, names.bits(value, type))).join(" ");
}

function atomic(names, operands, [kind, space, operation, type]) {
  const [to, address, b, c] = kind === "red" ? ["_", ...operands] : operands;
  const { find, get, set } = access(names, space, address, type, to);
  const [old, value] = [decode(type, "old"), names.read(b, type)];
  let result = operation in OPERATORS ? `${old} ${OPERATORS[operation]} ${value}` : `${operation}(${old}, ${value})`;
  if (operation === "exch") result = value;
  if (operation === "cas") result = `Object.is(${old}, ${value}) ? ${names.read(c, type)} : ${old}`;
  return `${find} old = ${get(0)}; ${set(0, encode(type, result))} ${names.set(to, "old")}`;
}

/** Hands the scheduler a request, and waits. `at` tells one instruction from another. */
function exchange(names, to, mode, operands, types) {
  const [mask, ...rest] = [operands.at(-1), ...operands.slice(0, -1)].map((operand, i) =>
    names.bits(operand, types[i]),
  );
  return names.set(to, `yield { at, mode: "${mode}", mask: ${mask}, operands: [${rest}] }`);
}

/** `count` is undefined for a barrier of the whole block. */
function barrier(names, kind, [id, count], vote = "false") {
  const [number, threads] = [id, count].map((operand) => operand && names.bits(operand, "u32"));
  return `yield { at, mode: "barrier", kind: "${kind}", id: ${number}, count: ${threads}, vote: ${vote} }`;
}

/** Hands the scheduler this lane's share of a warp's matrix product, and sets the sums that come back. */
function multiplyMatrices(names, mode, sums, fields) {
  const list = (registers) => `[${registers.map((register) => names.bits(register, "b32"))}]`;
  const request = Object.entries(fields).map(([key, value]) => `${key}: ${Array.isArray(value) ? list(value) : value}`);
  const results = sums.map((register, i) => names.set(register, `old[${i}]`));
  return `old = yield { at, mode: "${mode}", mask: -1, thread, ${request} }; ${results.join(" ")}`;
}

/** It takes effect at once, which is one of the orders that a card allows. */
function copyToShared(names, [to, from, size, filled]) {
  const source = `thread.find("global", ${names.address(from)}, ${size})`;
  return `old = ${names.bits(filled, "u32")} ? ${source} : undefined;
    place = thread.find("shared", ${names.address(to)}, ${size});
    for (let i = 0; i < ${size}; i++) place.view.setInt8(place.offset + i, old ? old.view.getInt8(old.offset + i) : 0);`;
}

const RULES = [
  typed(`(add|sub).${INTEGER}`, ([a, b], name) => `${a} ${OPERATORS[name]} ${b}`),
  typed(`(add|sub|mul)(?:.rn)?.${FLOAT}`, ([a, b], name) => `${a} ${OPERATORS[name]} ${b}`),
  typed(`(mul|mad).lo.${INTEGER}`, ([a, b, c = 0], _, type) => `${product(a, b, type)} + ${c}`),
  typed("(div|rem).([us]32)", ([a, b], name) => `${a} ${name === "div" ? "/" : "%"} divisor(${b})`),
  typed("div.rn.(f32|f64)", ([a, b]) => `${a} / ${b}`),
  typed("fma.rn.(f16|f32)", ([a, b, c]) => `addToOdd(${a} * ${b}, ${c})`),
  typed("fma.rn.(f64)", (values) => `fma(${values})`),
  typed("sqrt.rn.(f32|f64)", ([a]) => `Math.sqrt(${a})`),
  typed("rsqrt.approx.(f32)", ([a]) => `1 / Math.sqrt(${a})`),
  typed("ex2.approx.(f32)", ([a]) => `2 ** ${a}`),
  typed("neg.(s32|s64|f16|f32|f64)", ([a]) => `-${a}`),
  typed("abs.(s32|s64|f16|f32|f64)", ([a]) => `Math.abs(${a})`),
  typed(`(min|max).${NUMBER}`, (values, name) => `${name}(${values})`),
  typed("(and|or|xor).(b32)", ([a, b], name) => `${a} ${OPERATORS[name]} ${b}`),
  typed("(and|or|xor).(pred)", ([a, b], name) => `(${a} ${OPERATORS[name]} ${b}) === 1`),
  typed("not.(b32|pred)", ([a], type) => `${type === "pred" ? "!" : "~"}${a}`),
  typed("(clz|popc|brev).(b32)", ([a], name) => `${name}(${a})`),
  typed("cvta.to.global.(u64)", ([a]) => a),
  typed(`cvt.(r[nzmp]i).${FLOAT}.\\2`, ([a], rounding) => `${ROUNDINGS[rounding]}(${a})`),
  [
    "(?:mul|mad).wide.([us]32)",
    (names, [to, a, b, c = "0"], [type]) =>
      names.set(to, `${names.read(a, type)} * ${names.read(b, type)} + ${names.bits(c, "u64")}`),
  ],
  ["sh(l).(b32|b64)", shift],
  ["sh(r).([bus]32)", shift],
  ["setp.(eq|ne)().(b32|b64)", compare],
  [`setp.(eq|ne|lt|le|gt|ge|nan)(u?).${NUMBER}`, compare],
  [
    `selp.${ANY}`,
    (names, [to, a, b, p], [type]) =>
      names.set(to, `${names.bits(p, "pred")} ? ${names.bits(a, type)} : ${names.bits(b, type)}`),
  ],
  [`mov.${ANY}`, move],
  [`cvt.(r[nzmp]i).([us]32).${FLOAT}`, convertToInteger],
  ...[`cvt.rn.${FLOAT}.${NUMBER}`, "cvt.(f32|f64).(f16|f32)", "cvt.([us](?:16|32|64)).([us](?:16|32|64))"].map(
    (pattern) => [pattern, (names, [to, from], [type, fromType]) => names.write(to, type, names.read(from, fromType))],
  ),
  [`ld(?:.volatile)?.(global|shared|local|param)(?:.nc)?(?:.v[24])?.${ANY}`, load],
  [`st(?:.volatile)?.(global|shared|local)(?:.v[24])?.${ANY}`, store],
  [`(atom|red).(global|shared).(add|min|max).${NUMBER}`, atomic],
  ["(atom|red).(global|shared).(and|or|xor).(b32)", atomic],
  ["(atom).(global|shared).(exch|cas).(b32|b64)", atomic],
  [
    "shfl.sync.(idx|up|down|bfly).b32",
    (names, [to, ...from], [mode]) => exchange(names, to, mode, from, Array(4).fill("b32")),
  ],
  ["vote.sync.ballot.b32", (names, [to, ...from]) => exchange(names, to, "ballot", from, ["b32", "pred"])],
  ["bar(?:rier)?.(sync|arrive)", (names, operands, [kind]) => `${barrier(names, kind, operands)};`],
  [
    "bar.red.or.pred",
    (names, [to, id, count, vote]) => names.set(to, barrier(names, "sync", [id, count], names.bits(vote, "pred"))),
  ],
  [
    "cvt.rn.bf16x2.f32",
    (names, [to, ...from]) => names.set(to, `toBf16Pair(${from.map((x) => names.bits(x, "b32"))})`),
  ],
  typed("prmt.(b32)", (values) => `permute(${values})`),
  [
    "mma.sync.aligned.m(?:8|16)n8k4.row.col.f64.f64.f64.f64",
    (names, [to, a, b, c]) => multiplyMatrices(names, "mma", to, { a, b, c }),
  ],
  [
    "wgmma.mma_async.sync.aligned.m64n\\d+k16.f32.bf16.bf16",
    (names, [c, a, descriptor, adds, ...options]) => {
      if (options.join() !== "1,1,0") throw new Error("operands cannot be negated or transposed");
      return multiplyMatrices(names, "wgmma", c, { a, c, descriptor: names.bits(descriptor, "u64"), adds });
    },
  ],
  ["cp.async.ca.shared.global", copyToShared],
  ["cp.async.wait_all|wgmma.(?:fence|commit_group|wait_group).sync.aligned|fence.proxy.async.shared::cta", () => ""],
  ["setmaxnreg.(?:inc|dec).sync.aligned.u32|prefetch.global.L2", () => ""],
  ["ret|exit", () => "return;"],
  ["trap", () => 'throw new Error("The kernel trapped.");'],
].map(([pattern, translate]) => [new RegExp(`^(?:${pattern.replaceAll(".", "\\.")})$`), translate]);

export function translateInstruction(names, { opcode, operands }) {
  for (const [pattern, translate] of RULES) {
    const match = pattern.exec(opcode);
    if (match) return translate(names, operands, match.slice(1));
  }
  throw new Error("the instruction is unknown");
}
