import type { Builder } from "../ir/builder.js";
import { isFloat } from "../ir/evaluate.js";
import { type Constant, type ScalarType, type Subgroup, SUBGROUP_SIZE, type Value } from "../ir/ir.js";
import type { Assembly } from "./assembly.js";

// A subgroup is a warp. Every lane that exists takes part in every operation here: either the uniformity analysis has
// shown that they all reach it, or `inLockStep` has brought them there.

/** An invocation's place in its subgroup. */
export interface Lanes {
  readonly own: Value;
  /** Fewer than the size only in the last subgroup. */
  readonly count: Value;
  /** A bit for each lane that exists. */
  readonly mask: Value;
}

export function findLanes(b: Builder, invocation: Value, invocations: number): Lanes {
  const own = b.op("and", invocation, SUBGROUP_SIZE - 1);
  const count =
    invocations % SUBGROUP_SIZE === 0
      ? b.constant("u32", SUBGROUP_SIZE)
      : b.op("min", b.op("sub", invocations, b.op("sub", invocation, own)), SUBGROUP_SIZE);
  return { own, count, mask: b.op("shr", 0xffffffff, b.op("sub", SUBGROUP_SIZE, count)) };
}

/** The value that leaves any other as it is. */
export function identityOf(b: Builder, combine: NonNullable<Subgroup["combine"]>, type: ScalarType): Constant {
  const least = type === "i32" ? -(2 ** 31) : 0;
  const identities = isFloat(type)
    ? { add: -0, mul: 1, min: NaN, max: NaN }
    : { add: 0, mul: 1, min: least - 1, max: least };
  return b.constant(type, { ...identities, and: -1, or: 0, xor: 0 }[combine]);
}

/** Writes a reduction or a scan as shuffles. */
export function combineLanes(b: Builder, { to, operation, combine, operands, line }: Subgroup, lanes: Lanes): void {
  const shuffle = (value: Value, lane: Value): Value => {
    const result = b.register(value.type);
    b.emit({ kind: "subgroup", to: result, operation: "shuffle", operands: [value, lane], line });
    return result;
  };
  // At each step a lane doubles the run that it has combined: upwards for a reduction, and downwards for a scan. The
  // lanes below the first wrap round to large numbers, so one comparison finds those that do not exist.
  let [value] = operands;
  for (let distance = 1; distance < SUBGROUP_SIZE; distance *= 2) {
    const lane = b.op(operation === "reduce" ? "add" : "sub", lanes.own, distance);
    const combined = b.op(combine!, value, shuffle(value, lane));
    value = b.op("select", b.op("lt", lane, lanes.count), combined, value);
  }
  if (operation === "reduce") value = shuffle(value, b.constant("u32", 0));
  if (operation === "exclusiveScan") {
    const below = shuffle(value, b.op("sub", lanes.own, 1));
    value = b.op("select", b.op("eq", lanes.own, 0), combine === "add" ? 0 : 1, below);
  }
  b.assign(to, value);
}

/** Emits a `ballot` or a `shuffle`. */
export function emitExchange(code: Assembly, { to, operation, operands }: Subgroup, lanes: Lanes): void {
  const [target, mask, value, lane] = [to, lanes.mask, ...operands].map((operand) => code.operand(operand));
  if (operation === "ballot") return code.emit("vote.sync.ballot.b32", target, value, mask);

  // The instruction moves one word, and looks only at the low five bits of the lane.
  const shuffle = (word: string): string =>
    code.compute("u32", "shfl.sync.idx.b32", word, lane, SUBGROUP_SIZE - 1, mask);
  switch (to.type) {
    case "bool":
      return code.emit("setp.ne.u32", target, shuffle(code.compute("u32", "selp.u32", 1, 0, value)), 0);
    case "f16":
      return code.emit("cvt.u16.u32", target, shuffle(code.compute("u32", "cvt.u32.u16", value)));
    case "f64": {
      const words = [code.register("u32"), code.register("u32")];
      code.emit("mov.b64", `{${words.join(", ")}}`, value);
      return code.emit("mov.b64", target, `{${words.map(shuffle).join(", ")}}`);
    }
    default:
      return code.emit("mov.b32", target, shuffle(code.compute("u32", "mov.b32", value)));
  }
}
