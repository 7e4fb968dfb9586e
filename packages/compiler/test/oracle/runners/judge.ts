import { type Buffers, decode, type Scalar } from "./runner.js";

/** Says what is wrong with the buffers that a run left. */
export type Judge = (buffers: Buffers) => string[];

/** WGSL leaves the sign of a zero open. */
export const isSame = (value: number, expected: number) => value === expected || Object.is(value, expected);

/** A judge of the first values in one buffer. */
export function holds(name: string, type: Scalar, expected: readonly number[]): Judge {
  return (buffers) => {
    const values = decode(type, buffers[name]);
    return expected.flatMap((value, index) =>
      isSame(values[index], value) ? [] : `${name}[${index}] is ${values[index]}, not ${value}`,
    );
  };
}
