// The definitions of the standard kernels, as plain loops in f64. An array is `{ data, shape }`.

export const volume = (shape) => shape.reduce((product, extent) => product * extent, 1);

export function coordinatesOf(index, shape) {
  const at = shape.map(() => 0);
  for (let axis = shape.length - 1; axis >= 0; index = Math.floor(index / shape[axis--]))
    at[axis] = index % shape[axis];
  return at;
}

/** It broadcasts. */
export function entryAt({ data, shape }, at) {
  let index = 0;
  for (let axis = 0; axis < shape.length; axis++)
    index = index * shape[axis] + (shape[axis] === 1 ? 0 : at[at.length - shape.length + axis]);
  return data[index];
}

export function tabulate(shape, entry) {
  return { shape, data: Float64Array.from({ length: volume(shape) }, (_, i) => entry(coordinatesOf(i, shape), i)) };
}

/** Replaces each line along an axis by `change(line)`, which has `kept` elements. */
export function alongAxis({ data, shape }, axis, kept, change) {
  const [length, inner] = [shape.at(axis), volume(shape.slice(axis).slice(1))];
  const result = { shape: shape.with(axis, kept), data: new Float64Array(volume(shape.with(axis, kept))) };
  for (let line = 0; line < result.data.length / kept; line++) {
    const [outer, place] = [Math.floor(line / inner), line % inner];
    const changed = change(Array.from({ length }, (_, k) => data[(outer * length + k) * inner + place]));
    for (let k = 0; k < kept; k++) result.data[(outer * kept + k) * inner + place] = changed[k];
  }
  return result;
}

/** Neumaier's, so that it can judge sums in f64. */
export function sum(values) {
  let [total, lost] = [0, 0];
  for (const value of values) {
    const next = total + value;
    lost += Math.abs(total) >= Math.abs(value) ? total - next + value : value - next + total;
    total = next;
  }
  return Number.isFinite(total) ? total + lost : total;
}

export function runningSums(line) {
  let [total, lost] = [0, 0];
  return line.map((value) => {
    const next = total + value;
    lost += Math.abs(total) >= Math.abs(value) ? total - next + value : value - next + total;
    return Number.isFinite((total = next)) ? total + lost : total;
  });
}

const firstWhere = (beats) => (line) =>
  line.reduce(
    (best, value, k) => (!Number.isNaN(line[best]) && (Number.isNaN(value) || beats(value, line[best])) ? k : best),
    0,
  );
const [argmin, argmax] = [firstWhere((a, b) => a < b), firstWhere((a, b) => a > b)];

export const REDUCTIONS = {
  sum,
  mean: (line) => sum(line) / line.length,
  min: (line) => line[argmin(line)],
  max: (line) => line[argmax(line)],
  argmin,
  argmax,
};

/** JavaScript's sort is stable. NaN counts as the largest value. */
export function argsort(line, descending) {
  const isLess = (a, b) => a < b || (Number.isNaN(b) && !Number.isNaN(a));
  const compare = (a, b) => Number(isLess(b, a)) - Number(isLess(a, b));
  return [...line.keys()].sort((i, j) => (descending ? compare(line[j], line[i]) : compare(line[i], line[j])));
}

export function softmax(line) {
  const top = REDUCTIONS.max(line);
  const powers = line.map((value) => Math.exp(value - top));
  const total = sum(powers);
  return powers.map((power) => power / total);
}

export function standardised(line, epsilon) {
  const shifted = line.map((value) => value - line[0]);
  const mean = REDUCTIONS.mean(shifted);
  const deviation = Math.sqrt(REDUCTIONS.mean(shifted.map((value) => (value - mean) ** 2)) + epsilon);
  return shifted.map((value) => (value - mean) / deviation);
}

export function convolution(x, weights, edge) {
  const skipped = x.shape.length - weights.shape.length;
  const taps = Array.from(weights.data, (_, tap) => coordinatesOf(tap, weights.shape));
  return tabulate(x.shape, (at) => {
    let total = 0;
    for (const [tap, offsets] of taps.entries()) {
      let [index, isInside] = [0, true];
      for (const [axis, extent] of x.shape.entries()) {
        const wanted =
          at[axis] + (axis < skipped ? 0 : ((weights.shape[axis - skipped] - 1) >> 1) - offsets[axis - skipped]);
        const clamped = Math.min(extent - 1, Math.max(0, wanted));
        isInside &&= wanted === clamped;
        index = index * extent + (edge === "wrap" ? ((wanted % extent) + extent) % extent : clamped);
      }
      if (isInside || edge !== "zero") total += weights.data[tap] * x.data[index];
    }
    return total;
  });
}

/** The defining sum, split by the length's smallest factor where it has one, so that long lines take no time. */
function dft(re, im, sign) {
  const n = re.length;
  let factor = 2;
  while (factor < n && n % factor !== 0) factor++;
  if (n === 1) return [re, im];
  const parts = Array.from({ length: factor }, (_, part) => {
    const take = (values) => Array.from({ length: n / factor }, (__, j) => values[j * factor + part]);
    return dft(take(re), take(im), sign);
  });
  const [cos, sin] = [Math.cos, Math.sin].map((wave) => re.map((_, k) => wave((sign * 2 * Math.PI * k) / n)));
  const result = [re.map(() => 0), re.map(() => 0)];
  for (let k = 0; k < n; k++) {
    for (let part = 0; part < factor; part++) {
      const [a, b, turn] = [parts[part][0][k % (n / factor)], parts[part][1][k % (n / factor)], (k * part) % n];
      result[0][k] += a * cos[turn] - b * sin[turn];
      result[1][k] += a * sin[turn] + b * cos[turn];
    }
  }
  return result;
}

export function fourier(x, axes, inverse) {
  const data = Float64Array.from(x.data);
  for (const axis of axes) {
    const [length, inner] = [x.shape.at(axis), volume(x.shape.slice(axis).slice(1))];
    for (let line = 0; line < data.length / length; line += 2) {
      const places = Array.from({ length }, (_, k) => (Math.floor(line / inner) * length + k) * inner + (line % inner));
      const [re, im] = dft(
        places.map((at) => data[at]),
        places.map((at) => data[at + 1]),
        inverse ? 1 : -1,
      );
      places.forEach((at, k) =>
        data.set(
          [re[k], im[k]].map((part) => (inverse ? part / length : part)),
          at,
        ),
      );
    }
  }
  return { shape: x.shape, data };
}

export function sparseProduct({ indptr, indices, data, x }) {
  const columns = x.shape[1] ?? 1;
  return tabulate(x.shape.with(0, indptr.data.length - 1), ([row, column = 0]) => {
    const entries = Array.from({ length: indptr.data[row + 1] - indptr.data[row] }, (_, k) => indptr.data[row] + k);
    return sum(entries.map((entry) => data.data[entry] * x.data[indices.data[entry] * columns + column]));
  });
}
