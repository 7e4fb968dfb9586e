// Calls of the kernels of `signal`, each with the definition of its result.
import { convolve, fft } from "@millrace/kernels";
import type { Shape } from "@millrace/library";
import { coordinatesOf, indexOf, isNear, shown } from "./array-calls.js";
import { type ArrayCall, inputAt, volume } from "./call.js";

/** The weights have as many axes as x, each of an odd length. */
export function convolveCall(shape: Shape, taps: Shape): ArrayCall {
  const terms = volume(taps);
  const isRight = (place: number, value: number): boolean => {
    const centre = coordinatesOf(place, shape);
    let sum = 0;
    for (let tap = 0; tap < terms; tap++) {
      const at = coordinatesOf(tap, taps).map((offset, axis) => centre[axis] + (taps[axis] >> 1) - offset);
      if (at.every((index, axis) => index >= 0 && index < shape[axis]))
        sum += inputAt(0, indexOf(at, shape)) * inputAt(1, tap);
    }
    return isNear(value, sum, 1e-6 * Math.sqrt(terms));
  };
  return {
    name: `convolve ${shown(shape)} with ${shown(taps)}`,
    kernel: convolve,
    inputs: { x: shape, weights: taps },
    shape,
    terms,
    isRight,
  };
}

/** `extents` is the shape of the complex numbers. */
export function fftCall(extents: Shape, axes: readonly number[]): ArrayCall {
  const shape = [...extents, 2];
  const terms = volume(axes.map((axis) => shape[axis]));
  const strides = shape.map((_, axis) => volume(shape.slice(axis + 1)));
  const isRight = (place: number, value: number): boolean => {
    const at = coordinatesOf(place, shape);
    let [re, im] = [0, 0];
    /** Adds the terms from `start` on, each turned further from the angle that the outer axes have given. */
    const add = (level: number, start: number, angle: number): void => {
      const axis = axes[level];
      const step = (-2 * Math.PI * at[axis]) / shape[axis];
      const [stepCos, stepSin] = [Math.cos(step), Math.sin(step)];
      for (let k = 0, cos = Math.cos(angle), sin = Math.sin(angle); k < shape[axis]; k++) {
        const index = start + k * strides[axis];
        if (level < axes.length - 1) {
          add(level + 1, index, angle + k * step);
          continue;
        }
        re += inputAt(0, index) * cos - inputAt(0, index + 1) * sin;
        im += inputAt(0, index) * sin + inputAt(0, index + 1) * cos;
        const turned = cos * stepCos - sin * stepSin;
        sin = cos * stepSin + sin * stepCos;
        cos = turned;
      }
    };
    add(
      0,
      indexOf(
        at.map((index, axis) => (axes.includes(axis) || axis === extents.length ? 0 : index)),
        shape,
      ),
      0,
    );
    return isNear(value, place % 2 === 0 ? re : im, 3e-6 * Math.sqrt(terms));
  };
  return {
    name: `fft ${shown(extents)} axes ${axes.join("")}`,
    kernel: fft,
    params: { axes },
    inputs: { x: shape },
    shape,
    terms,
    isRight,
  };
}
