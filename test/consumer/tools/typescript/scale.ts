export interface Buffers {
  y: Float32Array;
}

export function scale(y: Float32Array, by: number): void {
  for (let i = 0; i < y.length; i++) y[i] *= by;
}
