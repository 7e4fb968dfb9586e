import type { Atomic, Statement, Value } from "../../ir/ir.js";
import type { Code } from "../code.js";
import { coerce } from "../conversions.js";
import { load, readParts } from "../places.js";
import { type Data, data, describeTypes, type Loaded } from "../terms.js";
import { BOOL, isConstructible, numeric, struct, U32 } from "../types.js";

// The built-in functions that take pointers or order accesses to memory.

export type MemoryFunction = (code: Code, args: readonly Loaded[], name: string) => Loaded | undefined;

function refuse(code: Code, name: string, wanted: string, args: readonly Loaded[]): never {
  return code.fail(`${name} takes ${wanted}, but is given ${describeTypes(args)}.`);
}

const OPERAND_COUNTS: Partial<Record<Atomic["operation"], number>> = { load: 0, compareExchange: 2 };
const INTEGER_ONLY: readonly Atomic["operation"][] = ["and", "or", "xor", "compareExchange"];

function atomicFunction(operation: Atomic["operation"], isNegated = false): MemoryFunction {
  const count = OPERAND_COUNTS[operation] ?? 1;
  return (code, args, name) => {
    const [target, ...given] = args;
    if (
      given.length !== count ||
      target?.kind !== "pointer" ||
      target.type.kind !== "atomic" ||
      !("address" in target.place)
    ) {
      return refuse(code, name, `a pointer to an atomic${["", " and a value", " and two values"][count]}`, args);
    }
    const { scalar } = target.type;
    if (scalar === "f64" && INTEGER_ONLY.includes(operation)) refuse(code, name, "an atomic integer", args);
    const type = numeric(scalar);
    const values = given.map((value) => (coerce(code, value, type, `The value given to ${name}`) as Data).parts[0]);
    const operands = isNegated ? [negate(code, values[0])] : values;
    target.root[operation === "load" ? "reads" : "writes"]++;
    const to = code.register(scalar);
    code.emit({ kind: "atomic", to, operation, operands, address: target.place.address });
    if (operation !== "compareExchange") return operation === "store" ? undefined : data(type, [to]);
    const result = struct(`${name}<${scalar}>`, [
      { name: "old_value", type },
      { name: "exchanged", type: BOOL },
    ]);
    return data(result, [to, code.op("eq", to, values[0])]);
  };
}

function negate(code: Code, value: Value): Value {
  return value.type === "u32" ? code.op("sub", 0, value) : code.op("neg", value);
}

function barrier(code: Code, args: readonly Loaded[], name: string): undefined {
  if (args.length > 0) refuse(code, name, "no arguments", args);
  code.emit({ kind: "barrier", line: code.line });
}

function markUniform(statement: Statement): Statement {
  if (statement.kind === "loop") return { ...statement, body: statement.body.map(markUniform) };
  return statement.kind === "load" ? { ...statement, isUniform: true } : statement;
}

function workgroupUniformLoad(code: Code, args: readonly Loaded[], name: string): Loaded {
  const [source] = args;
  const isLoadable = args.length === 1 && (source.type.kind === "atomic" || isConstructible(source.type));
  if (!isLoadable || source.kind !== "pointer" || source.space !== "workgroup") {
    return refuse(code, name, "a pointer to a value in workgroup memory", args);
  }
  const { type, place } = source;
  let value!: Loaded;
  const loads = code.collect(() => {
    if (type.kind === "atomic") value = data(numeric(type.scalar), readParts(code, type, place));
    else value = load(code, { ...source, kind: "reference" });
  });
  barrier(code, [], name);
  code.append(loads.map(markUniform));
  barrier(code, [], name);
  return value;
}

function arrayLength(code: Code, args: readonly Loaded[], name: string): Loaded {
  const [source] = args;
  const isArray = args.length === 1 && source.type.kind === "array" && source.type.sizedBy === "runtime";
  if (!isArray || source.kind !== "pointer" || !("address" in source.place)) {
    return refuse(code, name, "a pointer to a runtime-sized array", args);
  }
  return data(U32, [source.place.length!]);
}

export const MEMORY_FUNCTIONS: Readonly<Record<string, MemoryFunction>> = {
  atomicLoad: atomicFunction("load"),
  atomicStore: atomicFunction("store"),
  atomicExchange: atomicFunction("exchange"),
  atomicCompareExchangeWeak: atomicFunction("compareExchange"),
  atomicAdd: atomicFunction("add"),
  atomicSub: atomicFunction("add", true),
  atomicMin: atomicFunction("min"),
  atomicMax: atomicFunction("max"),
  atomicAnd: atomicFunction("and"),
  atomicOr: atomicFunction("or"),
  atomicXor: atomicFunction("xor"),
  workgroupBarrier: barrier,
  storageBarrier: barrier,
  textureBarrier: barrier,
  workgroupUniformLoad,
  arrayLength,
};
