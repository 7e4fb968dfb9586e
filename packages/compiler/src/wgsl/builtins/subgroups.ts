import { constant } from "../../ir/evaluate.js";
import { type Constant, type Subgroup, SUBGROUP_SIZE, type Value } from "../../ir/ir.js";
import type { Code } from "../code.js";
import { firstTrailingBit } from "./bits.js";
import { each, type Overload, overload, type ScalarFunction, type Table } from "./overloads.js";

/** The largest subgroup that WGSL allows for. */
const MAX_LANES = 128;
const ZERO = constant("u32", 0);
const AT_RUNTIME = { isRuntimeOnly: true };

type LaneFunction = (code: Code, argument: Value) => Value;

export function laneOf(code: Code): Value {
  return code.op("and", code.localIndex, SUBGROUP_SIZE - 1);
}

function exchange(
  code: Code,
  operation: Subgroup["operation"],
  operands: Value[],
  combine?: Subgroup["combine"],
): Value {
  const to = code.register(operation === "ballot" ? "u32" : operands[0].type);
  code.emit({ kind: "subgroup", to, operation, combine, operands, line: code.line });
  return to;
}

function ballot(code: Code, condition: Value): Value {
  return exchange(code, "ballot", [condition]);
}

function firstActive(code: Code): Value {
  return firstTrailingBit(code, ballot(code, constant("bool", true)));
}

function combination(scalars: string, operation: Subgroup["operation"], combine: Subgroup["combine"]): Overload {
  const body = each((code, value) => exchange(code, operation, [value], combine));
  return overload(`${scalars}: anyN -> anyN`, body, AT_RUNTIME);
}

function vote(compute: ScalarFunction): Overload {
  return overload("bool: one -> one", each(compute), AT_RUNTIME);
}

/** `argumentTypes` lists what the second argument may be, and is empty if there is none. */
function shuffles(argumentTypes: string, source: LaneFunction, check?: Overload["check"]): Overload[] {
  const body: Overload["body"] = (code, value, argument) => {
    const from = source(code, argument ? code.bitcast("u32", argument.parts[0]) : ZERO);
    return value.parts.map((part) => exchange(code, "shuffle", [part, from]));
  };
  return argumentTypes
    .split(" ")
    .map((type) => overload(`number: anyN ${type && `one<${type}>`} -> anyN`, body, { ...AT_RUNTIME, check }));
}

function below(limit: number): (value?: readonly Constant[], lane?: readonly Constant[]) => string | undefined {
  return (_value, lane) =>
    lane && (lane[0].value < 0 || lane[0].value >= limit) ? `The lane must be 0 to ${limit - 1}.` : undefined;
}

function constantBelow(limit: number): Overload["check"] {
  return (value, lane) => (lane ? below(limit)(value, lane) : "The lane of a broadcast must be a constant.");
}

function moved(operation: "xor" | "add" | "sub"): LaneFunction {
  return (code, by) => code.op(operation, laneOf(code), by);
}

function across(mask: number): Overload[] {
  return shuffles("", (code) => code.op("xor", laneOf(code), mask));
}

export const SUBGROUP_FUNCTIONS: Table = {
  subgroupAdd: combination("number", "reduce", "add"),
  subgroupMul: combination("number", "reduce", "mul"),
  subgroupMin: combination("number", "reduce", "min"),
  subgroupMax: combination("number", "reduce", "max"),
  subgroupAnd: combination("word", "reduce", "and"),
  subgroupOr: combination("word", "reduce", "or"),
  subgroupXor: combination("word", "reduce", "xor"),
  subgroupInclusiveAdd: combination("number", "inclusiveScan", "add"),
  subgroupInclusiveMul: combination("number", "inclusiveScan", "mul"),
  subgroupExclusiveAdd: combination("number", "exclusiveScan", "add"),
  subgroupExclusiveMul: combination("number", "exclusiveScan", "mul"),
  subgroupAny: vote((code, holds) => code.op("ne", ballot(code, holds), 0)),
  subgroupAll: vote((code, holds) => code.op("eq", ballot(code, code.op("not", holds)), 0)),
  subgroupBallot: overload(
    "u32: one<bool> -> vec4",
    (code, { parts }) => [ballot(code, parts[0]), ZERO, ZERO, ZERO],
    AT_RUNTIME,
  ),
  subgroupElect: overload("bool: -> one", (code) => [code.op("eq", laneOf(code), firstActive(code))], AT_RUNTIME),
  subgroupBroadcastFirst: shuffles("", firstActive),
  subgroupBroadcast: shuffles("u32 i32", (_code, id) => id, constantBelow(MAX_LANES)),
  subgroupShuffle: shuffles("u32 i32", (_code, id) => id, below(MAX_LANES)),
  subgroupShuffleXor: shuffles("u32", moved("xor"), below(MAX_LANES)),
  subgroupShuffleUp: shuffles("u32", moved("sub"), below(MAX_LANES)),
  subgroupShuffleDown: shuffles("u32", moved("add"), below(MAX_LANES)),
  quadBroadcast: shuffles(
    "u32 i32",
    (code, id) => code.op("or", code.op("and", laneOf(code), ~3), id),
    constantBelow(4),
  ),
  quadSwapX: across(1),
  quadSwapY: across(2),
  quadSwapDiagonal: across(3),
};
