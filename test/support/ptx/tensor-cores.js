// The matrix instructions. Each takes the requests of a warp's 32 lanes, and gives each lane's new sums. A lane holds the
// sums of row `lane / 4` and the row 8 below it, in two neighbouring columns of every eight.
import { fma, fromF32, toF32 } from "./arithmetic.js";
import { WINDOW } from "./operands.js";

function eachSum(requests, compute) {
  return requests.map(({ c }, lane) =>
    c.map((sum, i) => compute(sum, (lane >> 2) + 8 * ((i >> 1) & 1), 8 * (i >> 2) + 2 * (lane & 3) + (i & 1))),
  );
}

function mma(requests) {
  return eachSum(requests, (sum, row, column) => {
    for (let k = 0; k < 4; k++) sum = fma(requests[4 * (row & 7) + k].a[row >> 3], requests[4 * column + k].b[0], sum);
    return sum;
  });
}

const double = new DataView(new ArrayBuffer(8));

/** The power of two at or below a number's magnitude. */
function binade(value) {
  double.setFloat64(0, value);
  double.setUint32(0, double.getUint32(0) & 0x7ff00000);
  double.setUint32(4, 0);
  return double.getFloat64(0);
}

/**
 * Adds 16 products to a sum as an H100 does. Each is cut to 25 bits below the largest exponent among them, they are added
 * exactly, and the result is rounded towards zero.
 */
function truncatedSum(sum, a, b) {
  let [largest, exact] = [binade(sum), sum];
  for (let k = 0; k < 16; k++) {
    largest = Math.max(largest, a.binades[k] * b.binades[k]);
    exact += a.values[k] * b.values[k];
  }
  if (!Number.isFinite(exact) || largest === 0) return exact;
  const unit = largest * 2 ** -25;
  let units = Math.trunc(sum / unit);
  for (let k = 0; k < 16; k++) units += Math.trunc((a.values[k] * b.values[k]) / unit);
  const last = Math.max(binade(units * unit) * 2 ** -23, 2 ** -149);
  return Math.trunc((units * unit) / last) * last;
}

function lineOf(bitsAt) {
  const values = Float64Array.from({ length: 16 }, (_, k) => fromF32(bitsAt(k) << 16));
  return { values, binades: values.map(binade) };
}

/** A warp's quarter of the product, with `a` in registers, and `b` in shared memory without swizzling. */
function wgmma(requests) {
  const [{ thread, descriptor, adds, c }] = requests;
  const [start, toNextTerms, toNextColumns] = [0, 16, 32].map(
    (bit) => 16 * (Math.floor(descriptor / 2 ** bit) % 2 ** 14),
  );
  const shared = WINDOW * (1 + thread.launch.variables.findIndex(({ space }) => space === "shared"));
  const rows = Array.from({ length: 16 }, (_, row) =>
    lineOf((k) => requests[4 * (row & 7) + ((k >> 1) & 3)].a[2 * (k >> 3) + (row >> 3)] >> (16 * (k & 1))),
  );
  const columns = Array.from({ length: 2 * c.length }, (_, column) =>
    lineOf((k) => {
      const cell = start + (k >> 3) * toNextTerms + (column >> 3) * toNextColumns + 16 * (column & 7);
      const { view, offset } = thread.find("shared", shared + cell + 2 * (k & 7), 2);
      return view.getUint16(offset, true);
    }),
  );
  return eachSum(requests, (sum, row, column) =>
    toF32(truncatedSum(adds ? fromF32(sum) : 0, rows[row], columns[column])),
  );
}

export const MATRIX_PRODUCTS = { mma, wgmma };
