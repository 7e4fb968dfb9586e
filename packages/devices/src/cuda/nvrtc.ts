// Compiles CUDA C++ to PTX with NVRTC, which is part of NVIDIA's toolkit and not of its driver.
import { join } from "node:path";
import { MillraceError } from "@millrace/base";
import { type Koffi, loadKoffi } from "../native.js";

export interface CompiledSource {
  readonly ptx: string;
  /** The entry's name in the PTX. */
  readonly entry: string;
}

type Library = ReturnType<Koffi["load"]>;

const IS_WINDOWS = process.platform === "win32";
/** For CUDA 13, 12, 11.2 to 11.8, 11.1 and 11.0. */
const NAMES = IS_WINDOWS
  ? ["130", "120", "112", "111", "110"].map((version) => `nvrtc64_${version}_0.dll`)
  : ["13", "12", "11.2", "11.1", "11.0"].map((version) => `libnvrtc.so.${version}`);
const FOLDERS = IS_WINDOWS ? ["bin", "bin/x64"] : ["lib64", "lib"];
const DEFAULT_TOOLKIT = "/usr/local/cuda";

const ABSENT =
  "a cuda body's `source` needs NVRTC, which was not found. Install NVIDIA's CUDA toolkit, or only conda-forge's " +
  "cuda-nvrtc, and set CUDA_HOME to its folder. A body that gives `ptx` needs nothing but the driver";

function chosenToolkits(): string[] {
  return [process.env.CUDA_HOME, process.env.CUDA_PATH].filter((folder): folder is string => Boolean(folder));
}

function librariesIn(toolkit: string): string[] {
  return FOLDERS.flatMap((folder) => NAMES.map((name) => join(toolkit, folder, name)));
}

function findLibrary(): Library | undefined {
  for (const path of [...chosenToolkits().flatMap(librariesIn), ...NAMES, ...librariesIn(DEFAULT_TOOLKIT)]) {
    try {
      return loadKoffi()?.load(path);
    } catch {
      // The next place may have it.
    }
  }
  return undefined;
}

let library: Library | undefined;

/** Calls the function with this C prototype, and throws unless it succeeds. */
function call(nvrtc: Library, prototype: string, ...parameters: unknown[]): void {
  const status: number = nvrtc.func(`int ${prototype}`)(...parameters);
  if (status === 0) return;
  throw new MillraceError("SHADER_INVALID", nvrtc.func("const char *nvrtcGetErrorString(int)")(status));
}

function textOf(nvrtc: Library, program: bigint, part: "PTX" | "ProgramLog"): string {
  const size = new BigUint64Array(1);
  call(nvrtc, `nvrtcGet${part}Size(uint64_t, void *)`, program, size);
  const text = Buffer.alloc(Number(size[0]) + 1);
  call(nvrtc, `nvrtcGet${part}(uint64_t, void *)`, program, text);
  return text.toString("utf8", 0, text.indexOf(0));
}

/** The newest architecture that both NVRTC and the card know. The driver compiles PTX for any newer card. */
function architectureFor(nvrtc: Library, capability: number): number {
  const [major, minor, count] = [0, 0, 0].map(() => new Int32Array(1));
  call(nvrtc, "nvrtcVersion(void *, void *)", major, minor);
  // Before 11.2 it cannot be asked.
  if (major[0] === 11 && minor[0] < 2) return Math.min(capability, 80);
  call(nvrtc, "nvrtcGetNumSupportedArchs(void *)", count);
  const known = new Int32Array(count[0]);
  call(nvrtc, "nvrtcGetSupportedArchs(void *)", known);
  const architecture = known.findLast((candidate) => candidate <= capability);
  if (architecture !== undefined) return architecture;
  throw new MillraceError(
    "SHADER_INVALID",
    `NVRTC ${major[0]}.${minor[0]} cannot compile for a card of compute capability ${(capability / 10).toFixed(1)}. ` +
      "Set CUDA_HOME to an older toolkit, or give `ptx`",
  );
}

/** Throws `SHADER_INVALID` with the compiler's log, or with how to get NVRTC. `entry` may name a template's instance. */
export function compileCudaSource(source: string, entry: string, capability: number): CompiledSource {
  const nvrtc = (library ??= findLibrary());
  if (!nvrtc) throw new MillraceError("SHADER_INVALID", ABSENT);
  const options = [
    `--gpu-architecture=compute_${architectureFor(nvrtc, capability)}`,
    ...[...chosenToolkits(), DEFAULT_TOOLKIT].map((toolkit) => `--include-path=${join(toolkit, "include")}`),
  ];
  const handle = new BigUint64Array(1);
  const create = "nvrtcCreateProgram(void *, const char *, const char *, int, void *, void *)";
  call(nvrtc, create, handle, source, "source", 0, null, null);
  const [program] = handle;
  try {
    call(nvrtc, "nvrtcAddNameExpression(uint64_t, const char *)", program, entry);
    try {
      call(nvrtc, "nvrtcCompileProgram(uint64_t, int, const char **)", program, options.length, options);
    } catch (error) {
      const log = textOf(nvrtc, program, "ProgramLog").trim();
      throw log ? new MillraceError("SHADER_INVALID", log) : error;
    }
    const lowered = [""];
    call(nvrtc, "nvrtcGetLoweredName(uint64_t, const char *, _Out_ const char **)", program, entry, lowered);
    return { ptx: textOf(nvrtc, program, "PTX"), entry: lowered[0] };
  } finally {
    call(nvrtc, "nvrtcDestroyProgram(void *)", handle);
  }
}
