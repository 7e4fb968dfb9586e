// What shaders and the factorisations need to know of f32 and f64. Workers load this module, so it imports only types.
import type { Float } from "./block.js";
import type { Floats } from "./cpu/view.js";

export interface Precision {
  /** The most that one rounding changes a number, as a share of it. */
  readonly roundoff: number;
  /** The smallest normal number. GPUs flush smaller ones to zero, so no device accepts them as pivots. */
  readonly smallest: number;
}

export const PRECISIONS: Record<Float, Precision> = {
  f32: { roundoff: 2 ** -24, smallest: 2 ** -126 },
  f64: { roundoff: 2 ** -53, smallest: 2 ** -1022 },
};

export function precisionOf(data: Floats): Precision {
  return PRECISIONS[data instanceof Float32Array ? "f32" : "f64"];
}

/**
 * Declares `Real`, its `ROUNDOFF` and `SMALLEST`, and `magnitude`, which gives the high and the low word of an absolute
 * value. Those sort as the values do, with NaN last. Shaders test them because a compiler may assume that there is no NaN.
 */
export function realDeclarations(type: Float): string {
  const { roundoff, smallest } = PRECISIONS[type];
  const infinity = type === "f32" ? "0x7f800000u" : "0x7ff00000u";
  const words = type === "f32" ? "vec2u(bitcast<u32>(value), 0u)" : "bitcast<vec2u>(value).yx";
  return `
    alias Real = ${type};
    const ROUNDOFF: Real = 0x1p${Math.log2(roundoff)};
    const SMALLEST: Real = 0x1p${Math.round(Math.log2(smallest))};

    fn magnitude(value: Real) -> vec2u {
      return ${words} & vec2u(0x7fffffffu, 0xffffffffu);
    }

    fn isNan(value: Real) -> bool {
      return (magnitude(value).x | min(magnitude(value).y, 1u)) > ${infinity};
    }

    // Whether it is finite, and neither zero nor subnormal.
    fn isNormal(value: Real) -> bool {
      let high = magnitude(value).x;
      return high >= magnitude(SMALLEST).x && high < ${infinity};
    }`;
}

/** Makes a thing for each type when it is first asked for, and keeps it. */
export function forEachFloat<T>(make: (type: Float) => T): (type: Float) => T {
  const made: Partial<Record<Float, T>> = {};
  return (type) => (made[type] ??= make(type));
}

/** What a CPU body throws where its shader calls `fail`. */
export function failure(message: string, failCode: number): Error {
  return Object.assign(new Error(message.replace("{code}", String(failCode))), { failCode });
}
