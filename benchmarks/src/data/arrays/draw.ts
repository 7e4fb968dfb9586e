import type { Shape } from "@millrace/library";
import { randomAt } from "../random.js";
import {
  layerNormCall,
  mapCall,
  reduceCall,
  scanCall,
  softmaxCall,
  sortCall,
  topkCall,
  transposeCall,
} from "./array-calls.js";
import type { ArrayCall } from "./call.js";
import { convolveCall, fftCall } from "./signal-calls.js";
import { sparseCall } from "./sparse-call.js";

/** For each kernel, calls on about `size` values: some with usual shapes, and others with shapes drawn from the seed. */
export function drawCalls(seed: number, size: number): ArrayCall[] {
  let key = randomAt(~seed) * 2 ** 31;
  const fraction = (): number => (randomAt((key = (key + 0x9e3779b9) | 0)) + 1) / 2;
  /** Log-uniform. */
  const between = (least: number, most: number): number =>
    Math.round(least * (Math.max(least, most) / least) ** fraction());
  const rowsOf = (length: number, count = size): Shape => [Math.max(1, Math.round(count / length)), length];
  const matrix = (least = 16, most = size / 64): Shape => rowsOf(between(least, most));
  const box = (count = size): Shape => {
    const side = Math.cbrt(count);
    const [a, b] = [between(side / 4, side * 4), between(side / 4, side * 4)].map((extent) => Math.max(2, extent));
    return [a, b, Math.max(2, Math.round(count / a / b))];
  };
  const odd = (most: number): number => between(3, most) | 1;
  const square = rowsOf(2 ** Math.ceil(Math.log2(size) / 2));
  const [wide, tall, solid, long] = [matrix(), matrix(), box(), matrix(128)];
  const [complex, mean] = [size / 2, between(4, 256)];
  const sparseRows = (entries: number): number => Math.max(4, Math.round(size / entries));
  return [
    mapCall("add", [size], [size]),
    mapCall("exp", matrix()),
    mapCall("gelu", matrix()),
    mapCall("add", wide, wide.slice(1)),
    mapCall("add", solid, solid.with(1, 1)),
    reduceCall("sum", [size], 0),
    reduceCall("sum", matrix(), 1),
    reduceCall("sum", tall, 0),
    reduceCall("mean", box(), 1),
    reduceCall("max", matrix(), 1),
    reduceCall("argmax", matrix(), 1),
    transposeCall(square, [1, 0]),
    transposeCall(matrix(2), [1, 0]),
    transposeCall(box(), [2, 0, 1]),
    transposeCall(box(), [1, 0, 2]),
    ...[rowsOf(1024), matrix(), matrix(), matrix()].map(softmaxCall),
    ...[rowsOf(768), matrix(), matrix(), matrix()].map(layerNormCall),
    scanCall([size], 0),
    scanCall(matrix(), 1),
    scanCall(matrix(), 0),
    ...[[size], matrix(16, 4096), matrix(), matrix()].map(sortCall),
    topkCall([size], 10),
    topkCall(matrix(), 10),
    topkCall(long, between(1, Math.min(1024, long[1] / 4))),
    convolveCall([size], [odd(127)]),
    convolveCall(square, [3, 3]),
    convolveCall(matrix(Math.sqrt(size) / 8, Math.sqrt(size) * 8), [odd(11), odd(11)]),
    convolveCall(box(), [odd(5), odd(5), odd(5)]),
    fftCall([complex], [0]),
    fftCall(rowsOf(2 ** Math.round(Math.log2(between(16, size / 512))), complex), [1]),
    fftCall(rowsOf(between(16, size / 512), complex), [1]),
    fftCall(rowsOf(square[1], complex), [0, 1]),
    fftCall(box(complex), [0, 1, 2]),
    sparseCall({ rows: sparseRows(mean), mean, kind: "random" }),
    sparseCall({ rows: sparseRows(27), mean: 27, kind: "banded" }),
    sparseCall({ rows: sparseRows(16), mean: 16, kind: "skewed" }),
    sparseCall({ rows: sparseRows(128), mean: 16, kind: "random", columns: between(4, 128) }),
  ];
}
