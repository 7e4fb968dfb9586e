/** A value in [-1, 1) that looks random, and depends only on `key`. */
export function randomAt(key: number): number {
  let bits = Math.imul(key ^ (key >>> 15), 0x2c1b3c6d);
  bits = Math.imul(bits ^ (bits >>> 12), 0x297a2d39);
  return (bits >> 8) / 2 ** 23;
}

/** `randomAt` for a shader. */
export const RANDOM_WGSL = `
  fn random(key: u32) -> f32 {
    let mixed = (key ^ (key >> 15u)) * 0x2c1b3c6du;
    return f32(bitcast<i32>((mixed ^ (mixed >> 12u)) * 0x297a2d39u) >> 8u) / 8388608.0;
  }`;

export function sharedFloats(length: number): Float32Array {
  return new Float32Array(new SharedArrayBuffer(length * Float32Array.BYTES_PER_ELEMENT));
}

export function ordinaryFloats(length: number): Float32Array {
  return new Float32Array(length);
}

/** The same values for the same seed. */
export function randomFloats(length: number, seed: number, allocate = sharedFloats): Float32Array {
  const values = allocate(length);
  const first = Math.imul(seed, 0x3c6ef372);
  for (let index = 0; index < length; index++) values[index] = randomAt((first + index) | 0);
  return values;
}

/** As `randomFloats`, but in [0, 1). */
export function randomFractions(length: number, seed: number): Float32Array {
  const values = randomFloats(length, seed);
  for (let index = 0; index < length; index++) values[index] = (values[index] + 1) / 2;
  return values;
}

/** Indices below `length`: the first, the last, and others all over. */
export function samplePlaces(length: number, count: number): number[] {
  const anywhere = (place: number): number => {
    const fraction = (randomAt(2 * place + 1) + 1) / 2 + (randomAt(2 * place + 2) + 1) / 2 ** 25;
    return Math.floor(fraction * length);
  };
  return [0, length - 1, ...Array.from({ length: count - 2 }, (_, place) => anywhere(place))];
}
