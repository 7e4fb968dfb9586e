import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Program } from "@millrace/scheduler";
import { vi } from "vitest";
import { FILL_PROGRAM, FIND_PROGRAM } from "../../../../devices/src/wgsl/builtin-programs.js";
import { ROUND_PROGRAM } from "../../../../devices/src/wgsl/exact-sum.js";
import { combineDefinition } from "../../../../runtime/src/kernel/combine.js";
import { deviceCopy } from "../../../../runtime/src/kernel/copy.js";
import { planKernel } from "../../../../runtime/src/kernel/define-kernel.js";
import type { DefinedKernel } from "../../../../runtime/src/kernel/defined-kernel.js";
import { factorisations } from "./factorisations.js";
import { leastSquares } from "./least-squares.js";
import { products } from "./products.js";

/** A kernel of the project, and a task for it that stays within its buffers. */
export interface Sample {
  readonly name: string;
  readonly program: Program;
  /** By slot, or for all of them under `all`. */
  readonly shapes?: Record<string, number[]>;
  readonly params?: Record<string, number>;
  /** A kernel with the same results, which a software adapter compiles much sooner. */
  readonly twin?: Program;
  /** The value of an element, given a seeded whole number from 1 to 7. */
  value?(random: number, index: number): number;
}

const ROOT = new URL("../../../../../", import.meta.url);

const sampleOf = (kernel: unknown, rest: Partial<Sample> = {}): Sample => {
  const { program } = kernel as DefinedKernel;
  return { name: program.name, program, ...rest };
};

function reductions() {
  return (["f32", "i32", "u32", "f64"] as const).flatMap((type) =>
    (["sum", "min", "max"] as const).flatMap((reduce) => {
      const buffers = { x: { access: "read", type }, total: { access: "accumulate", type, reduce } } as const;
      const wgsl = "accumulate_total(u32(abs(x[i])) % 5, x[i]); accumulate_total(i % 300, x[i]);";
      const whole = `@compute @workgroup_size(40) fn main(@builtin(local_invocation_index) i: u32) { ${wgsl} }`;
      const rest = {
        value: (random: number) => (type === "u32" ? random : random - 4),
        shapes: { all: [600], total: [290] },
      };
      return [
        sampleOf(planKernel({ name: `${reduce} of ${type}`, buffers, gpu: { each: "x", wgsl } }), rest),
        sampleOf(
          planKernel({
            name: `${reduce} of ${type} in a whole shader`,
            buffers,
            gpu: { wgsl: whole, workgroups: [1] },
          }),
          rest,
        ),
        sampleOf(planKernel(combineDefinition(reduce, type)), { name: `merge of a ${reduce} of ${type}` }),
      ];
    }),
  );
}

function copyOf(type) {
  const { kernel, paramsFor } = deviceCopy(type, { from: [1, 2], to: [3, 1], shape: [4, 5] });
  const values = paramsFor([9, 11], [8, 13]);
  const params = Object.fromEntries(kernel.program.params.map(({ name }, index) => [name, values[index]]));
  return sampleOf(kernel, { name: `copy of ${type}`, params, value: (random, index) => random * 0x01030507 + index });
}

function builtIn(): Sample[] {
  return [
    ...["f32", "i16", "u8"].map(copyOf),
    { name: "fill", program: FILL_PROGRAM },
    { name: "find", program: FIND_PROGRAM },
    { name: "round", program: ROUND_PROGRAM, shapes: { total: [9], table: [300] } },
  ];
}

const filesIn = (folder: string, ending: string) =>
  readdirSync(new URL(folder, ROOT))
    .filter((file) => file.endsWith(ending))
    .map((file) => folder + file);

/** The shapes for the kernels that would go out of bounds if all their buffers were alike. */
const SHAPES: Record<string, Sample["shapes"]> = { halo: { block: [4, 4, 4], halo: [6, 6, 6] } };

function definedIn(file: string, definition): Sample[] {
  if (!definition.gpu) return [];
  const shapes = Object.keys(definition.buffers)
    .map((slot) => SHAPES[slot])
    .find(Boolean);
  return [sampleOf(planKernel(definition), { name: `${file}: ${definition.name}`, shapes })];
}

function graphs() {
  return filesIn("examples/graphs/", ".json").flatMap((file) => {
    const url = new URL(file, ROOT);
    return Object.entries<Record<string, Record<string, string>>>(
      JSON.parse(readFileSync(url, "utf8")).kernels ?? {},
    ).flatMap(([name, { buffers, params, gpu: { file: shader, ...gpu } = {} }]) => {
      const wgsl = shader ? readFileSync(new URL(shader, url), "utf8") : [gpu.wgsl].flat().join("\n");
      return definedIn(file, { name, buffers, params, gpu: wgsl && { ...gpu, wgsl } });
    });
  });
}

/** The workloads that define their kernels from tables. */
async function benchmarkTables(): Promise<Sample[]> {
  const { PAIRS } = await import("../../../../../benchmarks/src/workloads/cpu-kernels.js");
  const { BESIDE_PYTORCH, OTHERS, WITH_READ } = await import("../../../../../benchmarks/src/workloads/reductions.js");
  const x = { access: "read", type: "f32" };
  const params = { factor: "f32", width: "u32" };
  const definitions = [
    ...Object.entries(PAIRS).map(([name, { y, gpu }]) => ({ name, buffers: { x, y }, params, gpu })),
    ...[...BESIDE_PYTORCH, ...OTHERS, ...WITH_READ].map(({ name, type = "f32", wgsl }) => ({
      name,
      buffers: { x, total: { access: "accumulate", type } },
      gpu: { each: "x", wgsl },
    })),
  ];
  const samples = definitions.flatMap((definition) => definedIn("benchmarks", definition));
  return samples.map((sample) => ({ ...sample, value: (random, index) => (index % 2 ? random / 8 : 0) }));
}

/** Loads each example and the workloads, as far as their first runtime, and keeps the kernels that they define. */
async function scripts() {
  const samples: Sample[] = [];
  const stop = new Error("The kernels have been defined.");
  let source: string;
  const libraries = [fileURLToPath(new URL("dist/library/dist/index.js", ROOT)), "@millrace/library"];
  for (const library of libraries) {
    vi.doMock(library, async (original) => ({
      ...(await original<object>()),
      defineKernel: (definition) => void samples.push(...definedIn(source, definition)),
      createRuntime: () => Promise.reject(stop),
    }));
  }
  for (const file of [...filesIn("examples/", ".mjs"), "benchmarks/src/workloads/index.ts"]) {
    source = file.replace(/\/src.*/, "");
    await import(fileURLToPath(new URL(file, ROOT))).catch((error) => {
      if (error !== stop) throw error;
    });
  }
  for (const library of libraries) vi.doUnmock(library);
  return samples;
}

export const SAMPLES: Sample[] = [
  ...products(),
  ...factorisations(),
  ...leastSquares(),
  ...reductions(),
  ...builtIn(),
  ...graphs(),
  ...(await scripts()),
  ...(await benchmarkTables()),
];
