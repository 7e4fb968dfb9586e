import { isFloat, isInteger } from "../ir/evaluate.js";
import type { Assign, ScalarType } from "../ir/ir.js";
import type { Operation } from "../ir/operations.js";
import { type Assembly, carried, SUFFIX } from "./assembly.js";

/** PTX does only some operations on these types. The rest are done in a wider type, which gives the same result. */
const NARROW: Partial<Record<ScalarType, { wide: ScalarType; own: readonly Operation[] }>> = {
  bool: { wide: "u32", own: ["move", "select", "and", "or", "xor", "not"] },
  f16: { wide: "f32", own: ["move", "select", "add", "sub", "mul", "fma", "neg"] },
};

const ROUNDING = { floor: "rmi", ceil: "rpi", trunc: "rzi", round: "rni" } as const;
const BIT_COUNTS = { countLeadingZeros: "clz", countOneBits: "popc", reverseBits: "brev" } as const;

/** Emits an operation for which PTX has instructions. Unless `mayFuse`, a sum or a product is rounded by itself. */
export function emitOperation(code: Assembly, { to, operation, operands }: Assign, mayFuse: boolean): void {
  const target = code.operand(to);
  const names = operands.map((operand) => code.operand(operand));
  const { type } = operands[operation === "select" ? 1 : 0];
  if (operation === "convert") return emitConversion(code, to.type, target, type, names[0]);
  if (operation === "bitcast") return emitBitcast(code, to.type, target, type, names[0]);

  const narrow = NARROW[type];
  if (!narrow || narrow.own.includes(operation)) return emitInstruction(code, operation, type, target, names, mayFuse);

  const { wide } = narrow;
  const widened = names.map((name) => converted(code, wide, type, name));
  if (["eq", "ne", "lt", "le"].includes(operation))
    return emitInstruction(code, operation, wide, target, widened, mayFuse);
  const result = code.register(wide);
  emitInstruction(code, operation, wide, result, widened, mayFuse);
  emitConversion(code, type, target, wide, result);
}

function emitInstruction(
  code: Assembly,
  operation: Operation,
  type: ScalarType,
  to: string,
  operands: readonly string[],
  mayFuse: boolean,
): void {
  const [a, b, c] = operands;
  const suffix = SUFFIX[type];
  const emit = (instruction: string): void => code.emit(instruction, to, ...operands);
  // The assembler fuses only those sums and products that name no rounding.
  const rounding = isFloat(type) && !mayFuse ? ".rn" : "";
  switch (operation) {
    case "move":
      return emit(`mov.${carried(type)}`);
    case "add":
    case "sub":
      return emit(`${operation}${rounding}.${suffix}`);
    case "mul":
      return emit(`mul${isInteger(type) ? ".lo" : rounding}.${suffix}`);
    case "div":
    case "fma":
    case "sqrt":
      return emit(`${operation}${isFloat(type) ? ".rn" : ""}.${suffix}`);
    case "rem":
    case "min":
    case "max":
      return emit(`${operation}.${suffix}`);
    case "neg":
      return emit(type === "u32" ? "neg.s32" : `neg.${suffix}`);
    case "abs":
      return emit(type === "u32" ? "mov.u32" : `abs.${suffix}`);
    case "floor":
    case "ceil":
    case "trunc":
    case "round":
      return emit(`cvt.${ROUNDING[operation]}.${suffix}.${suffix}`);
    case "exp2":
      return emit("ex2.approx.f32");
    case "inverseSqrt":
      return emit("rsqrt.approx.f32");
    case "and":
    case "or":
    case "xor":
    case "not":
      return emit(`${operation}.${type === "bool" ? "pred" : "b32"}`);
    case "shl":
    case "shr":
      // PTX clamps the count, where the IR wraps it.
      return code.emit(operation === "shl" ? "shl.b32" : `shr.${suffix}`, to, a, code.compute("u32", "and.b32", b, 31));
    case "countLeadingZeros":
    case "countOneBits":
    case "reverseBits":
      return emit(`${BIT_COUNTS[operation]}.b32`);
    case "eq":
    case "lt":
    case "le":
      return emit(`setp.${operation}.${suffix}`);
    case "ne":
      return emit(`setp.${isFloat(type) ? "neu" : "ne"}.${suffix}`);
    case "select": {
      if (type !== "bool") return code.emit(`selp.${carried(type)}`, to, b, c, a);
      const otherwise = code.compute("bool", "and.pred", code.compute("bool", "not.pred", a), c);
      return code.emit("or.pred", to, code.compute("bool", "and.pred", a, b), otherwise);
    }
    case "lowWord":
      return code.emit("mov.b64", `{${to}, _}`, a);
    case "highWord":
      return code.emit("mov.b64", `{_, ${to}}`, a);
    case "fromWords":
      return code.emit("mov.b64", to, `{${a}, ${b}}`);
    default:
      throw new Error(`PTX has no instruction for ${operation}.`);
  }
}

/** Converts into a new register. */
export function converted(code: Assembly, type: ScalarType, fromType: ScalarType, from: string): string {
  const to = code.register(type);
  emitConversion(code, type, to, fromType, from);
  return to;
}

export function emitConversion(code: Assembly, type: ScalarType, to: string, fromType: ScalarType, from: string): void {
  const constant = (of: ScalarType, value: number): string => code.operand({ kind: "constant", type: of, value });
  const types = `${SUFFIX[type]}.${SUFFIX[fromType]}`;
  if (type === fromType || (isInteger(type) && isInteger(fromType))) {
    code.emit(`mov.${carried(type)}`, to, from);
  } else if (type === "bool") {
    emitInstruction(code, "ne", fromType, to, [from, constant(fromType, 0)], false);
  } else if (fromType === "bool") {
    emitInstruction(code, "select", type, to, [from, constant(type, 1), constant(type, 0)], false);
  } else if (isFloat(type)) {
    const isExact = fromType === "f16" || (fromType === "f32" && type === "f64");
    code.emit(`cvt${isExact ? "" : ".rn"}.${types}`, to, from);
  } else if (fromType === "f64") {
    // From this type alone, a NaN would give 0x80000000.
    const isNumber = code.compute("bool", "setp.eq.f64", from, from);
    code.emit(`selp.${SUFFIX[type]}`, to, code.compute(type, `cvt.rzi.${types}`, from), 0, isNumber);
  } else {
    code.emit(`cvt.rzi.${types}`, to, from);
  }
}

function emitBitcast(code: Assembly, type: ScalarType, to: string, fromType: ScalarType, from: string): void {
  if (type === "f16") code.emit("cvt.u16.u32", to, from);
  else if (fromType === "f16") code.emit("cvt.u32.u16", to, from);
  else code.emit("mov.b32", to, from);
}
