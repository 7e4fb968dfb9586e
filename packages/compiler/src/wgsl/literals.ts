import { constant } from "../ir/evaluate.js";
import type { ScalarType } from "../ir/ir.js";
import type { Code } from "./code.js";
import { convert } from "./conversions.js";
import { CONSTANT, type Data, data, knownParts } from "./terms.js";
import { BOOL, numeric } from "./types.js";

const SUFFIXES: Readonly<Record<string, ScalarType>> = { i: "i32", u: "u32", f: "f32", h: "f16", lf: "f64" };
const INTEGER = /^(0[xX][\da-fA-F]+|\d+)([iu]?)$/;
const HEX_FLOAT = /^0[xX]([\da-fA-F]*)\.?([\da-fA-F]*)(?:[pP]([+-]?\d+)(.*))?$/;

export function lowerLiteral(code: Code, text: string): Data {
  if (text === "true" || text === "false") return data(BOOL, [constant("bool", text === "true")], CONSTANT);
  const integer = INTEGER.exec(text);
  const [value, suffix] = integer ? [0, integer[2]] : readFloat(text);
  if (!Number.isFinite(value)) code.fail(`The number ${text} is too large.`);
  if (suffix === "h") code.require("f16", `The literal ${text}`);
  const abstract = integer
    ? data(numeric("abstract-int"), [code.abstractInt(BigInt(integer[1]))], CONSTANT)
    : data(numeric("abstract-float"), [constant("f64", value)], CONSTANT);
  const typed = suffix ? convert(code, abstract, numeric(SUFFIXES[suffix])) : abstract;
  if (!integer && HEX_FLOAT.test(text) && knownParts(typed)![0].value !== value) {
    code.fail(`The number ${text} is not exactly an ${typed.type.name}.`);
  }
  return typed;
}

function readFloat(text: string): [value: number, suffix: string] {
  const hex = HEX_FLOAT.exec(text);
  if (!hex) return [Number.parseFloat(text), /(?:lf|f|h)?$/.exec(text)![0]];
  const [, whole, fraction, exponent = "0", suffix = ""] = hex;
  const digits = Number(`0x${whole}${fraction}`);
  const power = Number(exponent) - 4 * fraction.length;
  // The whole power of two may be out of range where the number is not.
  const half = Math.trunc(power / 2);
  return [digits && digits * 2 ** half * 2 ** (power - half), suffix];
}
