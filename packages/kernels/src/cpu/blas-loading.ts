// OpenBLAS makes two choices as it loads: how many threads to start, and which processor's code to use. On Linux, this
// file steers both.
import { closeSync, openSync } from "node:fs";
import type { Koffi } from "@millrace/devices/native";
import type { Floats } from "./view.js";

export type Library = ReturnType<Koffi["load"]>;
export type Routine = (...args: (number | Floats)[]) => unknown;

/** The builds in NumPy's and SciPy's wheels rename their symbols. */
const PREFIXES = ["", "scipy_"];
const SUFFIXES = ["", "64_"];

/** Room for a bit for each of Linux's 8,192 processors at most. */
const CPU_SET_BYTES = 1024;
const EXCLUSIVE_LOCK = 2;
const CORE_VARIABLE = "OPENBLAS_CORETYPE";

export function find(library: Library, name: string, result: string, parameters: string[] = []): Routine | undefined {
  for (const symbol of PREFIXES.flatMap((prefix) => SUFFIXES.map((suffix) => prefix + name + suffix))) {
    try {
      return library.func(symbol, result, parameters);
    } catch {
      // The library may have it under the next name.
    }
  }
  return undefined;
}

/** OpenBLAS starts a thread for each further processor that the loading thread may run on. */
function onOneProcessor(libc: Library, load: () => Library): Library {
  const setAffinity = libc.func("int sched_setaffinity(int, size_t, void *)");
  const [usual, current] = [new Uint8Array(CPU_SET_BYTES), new Uint8Array(CPU_SET_BYTES)];
  const processor: number = libc.func("int sched_getcpu()")();
  current[processor >> 3] = 1 << (processor & 7);
  libc.func("int sched_getaffinity(int, size_t, void *)")(0, CPU_SET_BYTES, usual);
  setAffinity(0, CPU_SET_BYTES, current);
  try {
    return load();
  } finally {
    setAffinity(0, CPU_SET_BYTES, usual);
  }
}

/** Workers share no memory that could hold a lock, but they can all lock their process's folder. */
function inTurn(libc: Library, load: () => Library): Library {
  const folder = openSync("/proc/self", "r");
  try {
    libc.func("int flock(int, int)")(folder, EXCLUSIVE_LOCK);
    return load();
  } finally {
    closeSync(folder);
  }
}

/** An OpenBLAS that is older than the processor takes it for a Pentium 4, and runs several times too slowly. */
function betterCore(library: Library): string | undefined {
  if (process.env[CORE_VARIABLE] || find(library, "openblas_get_corename", "str")?.() !== "Prescott") return undefined;
  if (find(library, "support_avx512", "int")?.()) return "SkylakeX";
  return find(library, "support_avx2", "int")?.() ? "Haswell" : undefined;
}

function withBestCore(libc: Library, load: () => Library): Library {
  const library = load();
  const core = betterCore(library);
  if (core === undefined) return library;
  library.unload();
  // A worker's `process.env` is a copy, which native code does not see.
  libc.func("int setenv(str, str, int)")(CORE_VARIABLE, core, 1);
  try {
    return load();
  } finally {
    libc.func("int unsetenv(str)")(CORE_VARIABLE);
  }
}

export function loadLibrary(koffi: Koffi, path: string): Library {
  const load = (): Library => koffi.load(path);
  if (process.platform !== "linux") return load();
  const libc = koffi.load(null);
  // Loading a library again starts it afresh only if no other worker holds it meanwhile.
  return inTurn(libc, () => withBestCore(libc, () => onOneProcessor(libc, load)));
}
