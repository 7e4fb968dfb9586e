// Finds the system's BLAS, and keeps it to the thread that calls it.
import { koffiProblem, loadKoffi } from "@millrace/devices/native";
import { find, type Library, loadLibrary, type Routine } from "./blas-loading.js";

/** CBLAS's routines for one element type. */
export interface Routines {
  readonly gemm: Routine;
  readonly gemv: Routine;
}

export interface Blas {
  readonly path: string;
  readonly f32: Routines;
  readonly f64: Routines;
  /** Whether it was built without threads. Such an OpenBLAS may also lack the locks that several callers need. */
  readonly isSerial: boolean;
}

/** `libblas` is not among these: it may be the reference BLAS, which is slower than our WebAssembly. */
const USUAL_PATHS: Partial<Record<NodeJS.Platform, readonly string[]>> = {
  linux: ["libopenblas.so.0", "libopenblasp.so.0", "libopenblaso.so.0", "libopenblas64.so.0"],
  darwin: ["/System/Library/Frameworks/Accelerate.framework/Accelerate"],
  win32: ["libopenblas.dll", "openblas.dll"],
};

/** Builds count in 32 or in 64 bits. A whole word suits both, since each argument has a register or slot of that size. */
const COUNT = "intptr_t";
const ARRAY = ["void *", COUNT];
const ACCELERATE_SINGLE_THREADED = 1;

function routinesOf(library: Library, letter: "s" | "d", real: "float" | "double"): Routines {
  const routine = (name: string, ...leading: string[]): Routine => {
    const found = find(library, `cblas_${letter}${name}`, "void", [
      ...leading,
      real,
      ...ARRAY,
      ...ARRAY,
      real,
      ...ARRAY,
    ]);
    if (found === undefined) throw new Error(`it has no cblas_${letter}${name}`);
    return found;
  };
  return {
    gemm: routine("gemm", "int", "int", "int", COUNT, COUNT, COUNT),
    gemv: routine("gemv", "int", "int", COUNT, COUNT),
  };
}

function open(path: string): Blas {
  const koffi = loadKoffi();
  if (koffi === undefined)
    throw new Error(`the optional package koffi is needed, and did not load (${koffiProblem()})`);
  const library = loadLibrary(koffi, path);
  const [f32, f64] = [routinesOf(library, "s", "float"), routinesOf(library, "d", "double")];
  // Accelerate, and OpenBLAS built on OpenMP, keep this setting for each thread.
  find(library, "openblas_set_num_threads", "void", ["int"])?.(1);
  find(library, "BLASSetThreading", "int", ["int"])?.(ACCELERATE_SINGLE_THREADED);
  return { path, f32, f64, isSerial: find(library, "openblas_get_parallel", "int")?.() === 0 };
}

function search(): Blas | undefined {
  for (const path of USUAL_PATHS[process.platform] ?? []) {
    try {
      const blas = open(path);
      if (!blas.isSerial) return blas;
    } catch {
      // Most machines have few of these, or none.
    }
  }
  return undefined;
}

function choose(setting = process.env.MILLRACE_BLAS): Blas | undefined {
  if (setting === "none") return undefined;
  if (!setting) return search();
  try {
    return open(setting);
  } catch (cause) {
    const problem = `MILLRACE_BLAS is "${setting}", which cannot be used: ${(cause as Error).message}.`;
    throw new Error(`${problem} Give the path of a library with the CBLAS interface, or "none".`, { cause });
  }
}

let chosen: { readonly blas: Blas | undefined } | undefined;

/** The BLAS of this thread, which is loaded by the first call. */
export function loadBlas(): Blas | undefined {
  return (chosen ??= { blas: choose() }).blas;
}

/** The BLAS that CPU workers multiply with, or undefined if they use WebAssembly. Throws for a bad `MILLRACE_BLAS`. */
export function systemBlas(): string | undefined {
  return loadBlas()?.path;
}
