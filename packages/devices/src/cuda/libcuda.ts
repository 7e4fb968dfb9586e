// The functions and constants of cuda.h that Millrace uses. Every function has been in the driver since CUDA 9.2.
import { messageOf } from "@millrace/base";
import type { Koffi } from "../native.js";
import { DriverError, Status } from "./driver.js";

export const SUCCESS = 0;
export const NOT_READY = 600;

export const Flag = { REGISTER_PORTABLE: 1, STREAM_NON_BLOCKING: 1, EVENT_DISABLE_TIMING: 2 } as const;
export const CardAttribute = { MULTIPROCESSORS: 16, INTEGRATED: 18, MAJOR: 75, MINOR: 76 } as const;
export const MAX_DYNAMIC_SHARED_BYTES = 8;
export const JitOption = { ERROR_LOG: 5, ERROR_LOG_BYTES: 6 } as const;
export const LaunchOption = { END: 0, BUFFER_POINTER: 1, BUFFER_SIZE: 2 } as const;
/** The memory type that lets the driver tell host from card by the address. */
export const UNIFIED_MEMORY = 4;

/** The offsets in `CUDA_MEMCPY2D` of the fields that are not left zero. */
export const Copy2d = {
  FROM_TYPE: 16,
  FROM: 32,
  FROM_PITCH: 48,
  TO_TYPE: 72,
  TO: 88,
  TO_PITCH: 104,
  ROW_BYTES: 112,
  ROWS: 120,
  BYTES: 128,
} as const;

/** Pointers, handles and sizes all cross as plain numbers, which is koffi's quickest way. */
const WORD = "uint64_t";
const INT = "int";
const UINT = "uint32_t";
const TEXT = "const char *";

const PARAMETERS = {
  cuInit: [UINT],
  cuDriverGetVersion: [WORD],
  cuDeviceGetCount: [WORD],
  cuDeviceGet: [WORD, INT],
  cuDeviceGetName: [WORD, INT, INT],
  cuDeviceGetUuid: [WORD, INT],
  cuDeviceGetPCIBusId: [WORD, INT, INT],
  cuDeviceGetAttribute: [WORD, INT, INT],
  cuDeviceTotalMem_v2: [WORD, INT],
  cuDeviceCanAccessPeer: [WORD, INT, INT],
  cuCtxCreate_v2: [WORD, UINT, INT],
  cuCtxDestroy_v2: [WORD],
  cuCtxSetCurrent: [WORD],
  cuCtxEnablePeerAccess: [WORD, UINT],
  cuMemAlloc_v2: [WORD, WORD],
  cuMemFree_v2: [WORD],
  cuMemHostAlloc: [WORD, WORD, UINT],
  cuMemFreeHost: [WORD],
  cuMemHostRegister_v2: [WORD, WORD, UINT],
  cuMemHostUnregister: [WORD],
  cuStreamCreate: [WORD, UINT],
  cuStreamWaitEvent: [WORD, WORD, UINT],
  cuEventCreate: [WORD, UINT],
  cuEventRecord: [WORD, WORD],
  cuEventQuery: [WORD],
  cuEventElapsedTime: [WORD, WORD, WORD],
  cuMemcpyAsync: [WORD, WORD, WORD, WORD],
  cuMemcpy2DAsync_v2: [WORD, WORD],
  cuMemcpyPeerAsync: [WORD, WORD, WORD, WORD, WORD, WORD],
  cuMemsetD32Async: [WORD, UINT, WORD, WORD],
  cuMemsetD2D32Async: [WORD, WORD, UINT, WORD, WORD, WORD],
  cuModuleLoadDataEx: [WORD, TEXT, UINT, WORD, WORD],
  cuModuleUnload: [WORD],
  cuModuleGetFunction: [WORD, WORD, TEXT],
  cuFuncSetAttribute: [WORD, INT, INT],
  cuLaunchKernel: [WORD, UINT, UINT, UINT, UINT, UINT, UINT, UINT, WORD, WORD, WORD],
};

/** Returns a status. */
type Call = (...parameters: (number | string)[]) => number;

export interface Libcuda extends Readonly<Record<keyof typeof PARAMETERS, Call>> {
  /** The driver's name and words for a status. */
  describe(status: number): string;
}

const LIBRARY = process.platform === "win32" ? "nvcuda.dll" : "libcuda.so.1";
const RTLD_NOW = 2;

/**
 * Takes a reference to the library that is never given back. Otherwise koffi unloads it when the last thread that used
 * it ends, although the driver's own threads still run its code.
 */
function keepLoaded(koffi: Koffi): void {
  if (process.platform === "win32") koffi.load("kernel32.dll").func("void *LoadLibraryA(const char *)")(LIBRARY);
  else koffi.load(null).func("void *dlopen(const char *, int)")(LIBRARY, RTLD_NOW);
}

function loadLibrary(koffi: Koffi): ReturnType<Koffi["load"]> {
  try {
    return koffi.load(LIBRARY);
  } catch (error) {
    throw new DriverError(`${LIBRARY} did not load (${messageOf(error).split(": ").at(-1)})`, Status.NOT_FOUND);
  }
}

/** Fails with `NOT_FOUND` if NVIDIA's driver is not installed. */
export function bindLibcuda(koffi: Koffi): Libcuda {
  const library = loadLibrary(koffi);
  keepLoaded(koffi);
  const calls = Object.entries(PARAMETERS).map(([name, parameters]) => [name, library.func(name, INT, parameters)]);
  const lookUps = ["cuGetErrorName", "cuGetErrorString"].map((name) =>
    library.func(`int ${name}(int, _Out_ const char **)`),
  );

  function describe(status: number): string {
    const [name, text] = lookUps.map((lookUp) => {
      const found: (string | null)[] = [null];
      lookUp(status, found);
      return found[0];
    });
    return name && text ? `${text} (${name})` : `CUDA error ${status}`;
  }

  // CUDA 11.4 added the second version, which tells the MIG instances of one card apart.
  const version = new Int32Array(1);
  library.func("int cuDriverGetVersion(void *)")(version);
  if (version[0] >= 11_040) {
    calls.push(["cuDeviceGetUuid", library.func("cuDeviceGetUuid_v2", INT, PARAMETERS.cuDeviceGetUuid)]);
  }
  return { ...(Object.fromEntries(calls) as Record<keyof typeof PARAMETERS, Call>), describe };
}
