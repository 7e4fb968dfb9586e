// An existing CUDA kernel as a task's body. On an NVIDIA card NVRTC compiles it; anywhere else the cpu body runs.
import assert from "node:assert/strict";
import { createRuntime, defineKernel } from "millrace";

const rowSums = defineKernel({
  name: "row-sums",
  buffers: { a: { access: "read", type: "f64" }, sums: { access: "write", type: "f64" } },
  params: { columns: "u32" },
  cuda: {
    entry: "row_sums",
    grid: ["sums.length"],
    block: [256],
    sharedBytes: 256 * 8,
    // The arguments are the slots' pointers, and then the parameters.
    source: `
      extern "C" __global__ void row_sums(const double* a, double* sums, unsigned columns) {
        extern __shared__ double partial[];
        const double* row = a + (size_t)blockIdx.x * columns;
        double sum = 0;
        for (unsigned column = threadIdx.x; column < columns; column += blockDim.x) sum += row[column];
        partial[threadIdx.x] = sum;
        for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
          __syncthreads();
          if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
        }
        if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
      }`,
  },
  cpu({ a, sums }, { columns }) {
    sums.fill(0);
    for (let i = 0; i < a.length; i++) sums[Math.floor(i / columns)] += a[i];
  },
});

const [rows, columns] = [100, 1000];
const runtime = await createRuntime();
const on = runtime.devices.find(({ api }) => api === "cuda")?.id ?? "cpu";
const a = runtime.buffer({ data: Float64Array.from({ length: rows * columns }, (_, i) => i), shape: [rows, columns] });
const sums = runtime.buffer({ type: "f64", shape: [rows] });
runtime.submit(rowSums, { a, sums }, { columns }, { on });
const result = await runtime.read(sums);
await runtime.close();

const expected = Float64Array.from({ length: rows }, (_, row) => columns * (row * columns + (columns - 1) / 2));
assert.deepEqual(result, expected);
console.log(`Summed ${rows} rows on ${on}.`);
