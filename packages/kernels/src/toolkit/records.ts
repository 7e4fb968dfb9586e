// A record is a value's key with its index. Keys are whole numbers that are in the order of the values, so nothing here
// relies on how a GPU compares NaNs or subnormals.
import type { WideType } from "./elements.js";

export interface Order {
  readonly descending: boolean;
  readonly nanFirst: boolean;
}

export function recordWords(type: WideType): number {
  return type === "f64" ? 4 : 2;
}

/** Both zeros have one key, and so have all NaNs. */
function floatKeys(type: WideType, { nanFirst }: Order): string {
  const isDouble = type === "f64";
  return `
    fn keyOf(value: ${type}) -> vec2u {
      let bits = ${isDouble ? "bitcast<vec2u>(value).yx" : "vec2u(bitcast<u32>(value), 0u)"};
      let size = (bits.x & ~SIGN) | min(bits.y, 1u);
      let high = select(bits.x, 0u, size == 0u);
      let negative = bitcast<u32>(bitcast<i32>(high) >> 31u);
      let key = vec2u(high ^ (negative | SIGN), bits.y ^ negative) ^ vec2u(FLIP);
      return select(key, vec2u(${nanFirst ? "0u" : "~0u"}), size > ${isDouble ? "0x7ff00000u" : "0x7f800000u"});
    }

    fn valueOf(record: Record) -> ${type} {
      let key = record.${isDouble ? "yz" : "yy"} ^ vec2u(FLIP);
      let negative = ~bitcast<u32>(bitcast<i32>(key.x) >> 31u);
      let bits = key ^ vec2u(negative | SIGN, negative);
      return bitcast<${type}>(bits.${isDouble ? "yx" : "x"});
    }

    // Whether its key stands for several values, so that \`valueOf\` may give the wrong one.
    fn isAmbiguous(record: Record) -> bool {
      return record.y == (SIGN ^ FLIP) || record.y == ${nanFirst ? "0u" : "~0u"};
    }`;
}

function integerKeys(type: WideType): string {
  const change = type === "i32" ? "(SIGN ^ FLIP)" : "FLIP";
  return `
    fn keyOf(value: ${type}) -> vec2u { return vec2u(bitcast<u32>(value) ^ ${change}, 0u); }
    fn valueOf(record: Record) -> ${type} { return bitcast<${type}>(record.y ^ ${change}); }
    fn isAmbiguous(record: Record) -> bool { return false; }`;
}

/**
 * Declares `Record`, whose `x` is the index; `recordOf`; `isLess`, which compares only keys; and `LAST_RECORD`, which is less than
 * no other.
 */
export function recordDeclarations(type: WideType, order: Order): string {
  const isDouble = type === "f64";
  return `
    alias Record = vec${recordWords(type)}u;
    const SIGN = 0x80000000u;
    const FLIP = ${order.descending ? "~0u" : "0u"};
    const LAST_RECORD = Record(~0u);
    ${type[0] === "f" ? floatKeys(type, order) : integerKeys(type)}

    fn recordOf(value: ${type}, index: u32) -> Record {
      return ${isDouble ? "Record(index, keyOf(value), 0u)" : "Record(index, keyOf(value).x)"};
    }

    fn isLess(a: Record, b: Record) -> bool {
      return ${isDouble ? "a.y < b.y || (a.y == b.y && a.z < b.z)" : "a.y < b.y"};
    }`;
}
