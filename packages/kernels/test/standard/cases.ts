// A case is a call of a kernel with what it must give. An expected array may have `slack`: the error that each entry may have.
import * as kernels from "@millrace/kernels";
import * as plain from "./references.js";

const ARRAYS = {
  f32: Float32Array,
  f64: Float64Array,
  i32: Int32Array,
  u32: Uint32Array,
  u8: Uint8Array,
  i8: Int8Array,
  u16: Uint16Array,
  i16: Int16Array,
};
const ROUNDOFF = { f32: 2 ** -24, f64: 2 ** -53 };
const { volume } = plain;

export function generator(seed) {
  let state = Math.imul(seed, 0x9e3779b9);
  const next = () => {
    let bits = (state = (state + 0x6d2b79f5) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
  const below = (count) => Math.floor(next() * count);
  const shuffled = (list) =>
    list
      .map((item) => [next(), item])
      .sort((a, b) => a[0] - b[0])
      .map(([, item]) => item);
  /** Between half of `size` elements and all of it, shared very unevenly among the axes. */
  const shape = (size, rank = 1 + below(4)) => {
    const extents = [];
    for (let left = size * (0.5 + next() / 2); extents.length < rank; left /= extents.at(-1))
      extents.push(Math.max(1, Math.floor(left ** (extents.length < rank - 1 ? next() : 1))));
    return shuffled(extents);
  };
  return { next, below, shuffled, shape, pick: (list) => list[below(list.length)] };
}

export function array(type, shape, entry) {
  return { type, shape, data: ARRAYS[type].from({ length: volume(shape) }, (_, i) => entry(i)) };
}

const shared = generator(1);
export const noise = (type, shape, random = shared) =>
  array(type, shape, () => (type[0] === "f" ? 2 * random.next() - 1 : random.below(200) - (type[0] === "i" ? 100 : 0)));

/** Values with many ties, and the special ones of the type. */
export function awkward(type, shape, random = shared, rareShare = 0.1) {
  const rare = {
    f: [NaN, -NaN, Infinity, -Infinity, 0, -0, 1e-40, -1e-40, 3e38],
    i: [-(2 ** 31), 2 ** 31 - 1, 0],
    u: [2 ** 32 - 1, 2 ** 31, 0],
  }[type[0]];
  const usual = () => (type[0] === "f" && random.next() < 0.5 ? 1 + random.next() * 1e-9 : random.below(500) - 250);
  return array(type, shape, () => (random.next() < rareShare ? random.pick(rare) : usual()));
}

const mapped = ({ shape, data }, change) => ({ shape, data: Float64Array.from(data, change) });
const magnitudes = (x) => mapped(x, Math.abs);
/** So many roundings of each entry of `scale`. Integers are exact. */
const roundings = (count, type, scale) => mapped(scale, (size) => count * (ROUNDOFF[type] ?? 0) * size).data;
const withoutAxis = (result, axis) => ({ ...result, shape: result.shape.toSpliced(axis, 1) });

export function mapCase(inputs, formula, compute, { shape, type = inputs.a.type, params = {} }) {
  const y = plain.tabulate(shape, (at, i) => {
    const values = Object.entries(inputs).map(([name, input]) => [name, plain.entryAt(input, at)]);
    return compute({ ...Object.fromEntries(values), ...params, i });
  });
  const expected =
    type[0] === "f"
      ? {
          ...y,
          slack: roundings(
            8,
            type,
            mapped(y, (value) => 4 + Math.abs(value)),
          ),
        }
      : { shape, data: ARRAYS[type].from(y.data) };
  return {
    kernel: kernels.map,
    inputs,
    given: { y: { type, shape } },
    params: { formula, ...params },
    expected: { y: expected },
  };
}

/** Without an axis it reduces all of x. */
export function reduceCase(x, op, axis) {
  const source = axis === undefined ? { shape: [x.data.length], data: x.data } : x;
  const of = (values) =>
    withoutAxis(
      plain.alongAxis(values, axis ?? 0, 1, (line) => [plain.REDUCTIONS[op](line)]),
      axis ?? 0,
    );
  const type = op === "mean" && x.type !== "f64" ? "f32" : x.type;
  const y = {
    ...of(source),
    slack: ["sum", "mean"].includes(op) ? roundings(8, type, of(magnitudes(source))) : undefined,
  };
  const wide = op.startsWith("arg") ? "i32" : type === "f64" ? type : `${type[0]}32`;
  const given = axis === undefined ? { y: { type: wide, shape: [] } } : {};
  return { kernel: kernels.reduce, inputs: { x }, given, params: { op, axis }, expected: { y: { ...y, type: wide } } };
}

export function scanCase(x, axis) {
  const of = (values) => plain.alongAxis(values, axis, x.shape.at(axis), plain.runningSums);
  return {
    kernel: kernels.scan,
    inputs: { x },
    params: { axis },
    expected: { y: { ...of(x), slack: roundings(12, x.type, of(magnitudes(x))) } },
  };
}

function ordered(x, axis, kept, descending) {
  const indices = plain.alongAxis(x, axis, kept, (line) => plain.argsort(line, descending));
  return { indices, y: plain.tabulate(indices.shape, (at, i) => plain.entryAt(x, at.with(axis, indices.data[i]))) };
}

export function sortCase(x, axis, descending) {
  return {
    kernel: kernels.sort,
    inputs: { x },
    params: { axis, descending },
    expected: ordered(x, axis, x.shape.at(axis), descending),
  };
}

export function topkCase(x, axis, k, smallest) {
  const given = { y: { type: x.type, shape: x.shape.with(axis, k) } };
  return {
    kernel: kernels.topk,
    inputs: { x },
    given,
    params: { axis, smallest },
    expected: ordered(x, axis, k, !smallest),
  };
}

export function transposeCase(x, axes) {
  const order = axes ?? [...x.shape.keys()].reverse();
  const y = plain.tabulate(
    order.map((axis) => x.shape[axis]),
    (at) =>
      plain.entryAt(
        x,
        at.map((_, axis) => at[order.indexOf(axis)]),
      ),
  );
  return { kernel: kernels.transpose, inputs: { x }, params: { axes }, expected: { y: { ...y, type: x.type } } };
}

export function softmaxCase(x, axis) {
  const y = plain.alongAxis(x, axis, x.shape.at(axis), plain.softmax);
  // The rounding of a difference from the maximum is multiplied by that difference.
  const slack = roundings(
    8,
    x.type,
    mapped(y, (value) => value && value * (4 - Math.log(value)) + 1e-30),
  );
  return { kernel: kernels.softmax, inputs: { x }, params: { axis }, expected: { y: { ...y, slack } } };
}

export function layerNormCase(x, epsilon) {
  const length = x.shape.at(-1);
  const [scale, bias] = [noise(x.type, [length]), noise(x.type, [length])];
  const y = plain.alongAxis(x, -1, length, (line) =>
    plain.standardised(line, epsilon ?? 1e-5).map((value, k) => value * scale.data[k] + bias.data[k]),
  );
  const slack = roundings(
    16,
    x.type,
    mapped(y, (value) => 2 + Math.abs(value)),
  );
  return {
    kernel: kernels.layerNorm,
    inputs: { x, scale, bias },
    params: { epsilon },
    expected: { y: { ...y, slack } },
  };
}

export function convolveCase(x, weights, edge) {
  const y = plain.convolution(x, weights, edge);
  const slack = roundings(
    16,
    x.type,
    mapped(y, () => plain.sum(magnitudes(weights).data)),
  );
  return { kernel: kernels.convolve, inputs: { x, weights }, params: { edge }, expected: { y: { ...y, slack } } };
}

export function fftCase(x, axes, inverse) {
  const y = plain.fourier(x, axes ?? [-2], inverse);
  const typical = Math.sqrt(plain.sum(y.data.map((value) => value * value)) / y.data.length);
  // In f64 the reference's own errors are the larger.
  const slack = roundings(
    x.type === "f32" ? 48 : 400,
    x.type,
    mapped(y, () => typical),
  );
  return { kernel: kernels.fft, inputs: { x }, params: { axes, inverse }, expected: { y: { ...y, slack } } };
}

export function csr(lengths, terms, type, random = shared) {
  const bounds = [0, ...plain.runningSums(lengths)];
  const entries = bounds.at(-1);
  return {
    indptr: array("i32", [bounds.length], (i) => bounds[i]),
    indices: array("i32", [entries], () => random.below(terms)),
    data: noise(type, [entries], random),
  };
}

export function sparseCase(lengths, x, random) {
  const inputs = { ...csr(lengths, x.shape[0], x.type, random), x };
  const slack = roundings(
    12,
    x.type,
    plain.sparseProduct({ ...inputs, data: magnitudes(inputs.data), x: magnitudes(x) }),
  );
  return { kernel: kernels.sparseMatmul, inputs, expected: { y: { ...plain.sparseProduct(inputs), slack } } };
}

/** A shape and one of its axes, which is at most `longest`. */
function shapeWithAxis(random, size, longest = size) {
  const shape = random.shape(size);
  const axis = random.next() < 0.5 ? -1 : random.below(shape.length);
  if (shape.at(axis) <= longest) return [shape, axis];
  const length = Math.ceil(longest * (0.5 + random.next() / 2));
  return [[Math.ceil(shape.at(axis) / length), ...shape.with(axis, length)], axis < 0 ? axis : axis + 1];
}

/** For each kernel, a random case of about `size` elements. An axis that must fit one device is at most `longest`. */
export const RANDOM_CASES = {
  map(random, { size, float }) {
    const shape = random.shape(size);
    const part = () => shape.map((extent) => (random.next() < 0.4 ? 1 : extent)).slice(random.below(shape.length));
    if (random.next() < 0.4) {
      const inputs = {
        a: noise(random.pick(["u8", "i8", "u16", "i16"]), shape, random),
        b: noise("i32", part(), random),
      };
      const type = random.pick(["u8", "i8", "u16", "i16", "i32"]);
      return mapCase(inputs, "i32(a) * 3 - b + i32(i % 7u)", ({ a, b, i }) => a * 3 - b + (i % 7), { shape, type });
    }
    const [a, b, c, d] = [shape, part(), part(), part()].map((own) => noise(float, own, random));
    const compute = (v) => v.a * v.p + v.b * v.c - v.d + v.q;
    return mapCase({ a, b, c, d }, "a * p + b * c - d + q", compute, { shape, params: { p: 1.5, q: -0.1 } });
  },
  reduce(random, { size, float }) {
    const [shape, axis] = shapeWithAxis(random, size);
    const op = random.pick(Object.keys(plain.REDUCTIONS));
    const type = random.pick([float, float, "i32", "u32", "u8"]);
    const x = ["sum", "mean"].includes(op)
      ? noise(type, shape, random)
      : awkward(type, shape, random, 0.5 / shape.at(axis));
    return reduceCase(x, op, random.next() < 0.2 ? undefined : axis);
  },
  scan(random, { size, float }) {
    const [shape, axis] = shapeWithAxis(random, size);
    return scanCase(noise(random.pick([float, float, "i32", "u8"]), shape, random), axis);
  },
  sort(random, { size, float, longest }) {
    const [shape, axis] = shapeWithAxis(random, size, longest);
    return sortCase(awkward(random.pick([float, float, "i32", "u32"]), shape, random), axis, random.next() < 0.5);
  },
  topk(random, { size, float, longest = size }) {
    const [shape, axis] = shapeWithAxis(random, size);
    const k = Math.ceil(Math.min(shape.at(axis), longest / 2) ** random.next());
    return topkCase(
      awkward(random.pick([float, float, "i32"]), shape, random, 1 / shape.at(axis)),
      axis,
      k,
      random.next() < 0.5,
    );
  },
  transpose(random, { size, float }) {
    const shape = random.shape(size, 2 + random.below(3));
    const x = array(random.pick([float, float, "i32", "u8", "i16"]), shape, (i) => i);
    return transposeCase(x, random.next() < 0.3 ? undefined : random.shuffled([...shape.keys()]));
  },
  softmax(random, { size, float }) {
    const [shape, axis] = shapeWithAxis(random, size);
    const offset = random.pick([0, 1e4, -1e4]);
    return softmaxCase(
      array(float, shape, () => offset + 10 * random.next()),
      axis,
    );
  },
  layerNorm(random, { size, float }) {
    const [offset, spread] = random.pick([
      [0, 1],
      [1e6, 1],
      [0, 1e30],
      [5, 1e-3],
    ]);
    return layerNormCase(
      array(float, random.shape(size), () => offset + spread * random.next()),
      random.pick([undefined, 0.25]),
    );
  },
  convolve(random, { size, float }) {
    const shape = random.shape(size);
    const taps = random.shape(random.pick([8, 24]), 1 + random.below(Math.min(3, shape.length)));
    return convolveCase(
      noise(float, shape, random),
      noise(float, taps, random),
      random.pick(["zero", "clamp", "wrap"]),
    );
  },
  fft(random, { size, float, longest = size }) {
    // The reference is slow for a large prime.
    const most = Math.min(400, longest / 8);
    const shape = random.shape(size / 2, 2 + random.below(2));
    const axes = random.shuffled([...shape.keys()]).slice(random.below(shape.length));
    const short = shape.map((extent, axis) =>
      axes.includes(axis) ? Math.min(extent, Math.ceil(most * random.next())) : extent,
    );
    const batch = Math.ceil(volume(shape) / volume(short));
    return fftCase(
      noise(float, [batch, ...short, 2], random),
      axes.map((axis) => axis + 1),
      random.next() < 0.5,
    );
  },
  sparseMatmul(random, { size, float }) {
    const columns = random.pick([undefined, undefined, 1, 3, 40]);
    const entries = size / (columns ?? 1);
    const rows = Math.ceil((entries / 2) ** random.next());
    const weights = Array.from({ length: rows }, () => (random.next() < 0.2 ? 0 : random.next() ** -1.2));
    const total = plain.sum(weights) || 1;
    const terms = Math.ceil((entries / 2) ** random.next());
    const x = noise(float, columns ? [terms, columns] : [terms], random);
    return sparseCase(
      weights.map((weight) => Math.floor((entries * weight) / total)),
      x,
      random,
    );
  },
};
