import { messageOf } from "@millrace/base";
import type { PtxKernel } from "@millrace/compiler";
import type { CudaBody, Failure, Program } from "@millrace/scheduler";
import { shapeWordCount } from "../gpu/dispatch.js";
import type { Loaded } from "../gpu/launch-plan.js";
import { compileForCuda } from "../wgsl/compile.js";
import { paramWordCount } from "../wgsl/params.js";
import type { Card } from "./card.js";
import { type Entry, isOutOfMemory, type Module } from "./driver.js";
import { compileCudaSource } from "./nvrtc.js";

/** A program on one card. It has either an entry, a failure, or the reason why only WebGPU can run it. */
export interface CudaKernel extends Loaded {
  readonly module?: Module;
  readonly entry?: Entry;
  /** Set if it was compiled from WGSL. */
  readonly compiled?: PtxKernel;
  readonly failure?: Failure;
  readonly unsupported?: string;
  /** The dynamic shared memory that the driver has been asked to allow its entry. */
  allowedSharedBytes?: number;
}

type Code = Omit<CudaKernel, "program" | "paramWords" | "shapeWords">;

export function loadKernel(program: Program, card: Card): CudaKernel {
  const code = program.gpu ? loadWgsl(program, card) : loadCuda(program, program.cuda as CudaBody, card);
  return { program, paramWords: paramWordCount(program), shapeWords: shapeWordCount(program), ...code };
}

function loadWgsl(program: Program, card: Card): Code {
  const result = compileForCuda(program, card.description.capability);
  if (!("kernel" in result)) return result;
  try {
    return { shader: result.shader, compiled: result.kernel, ...loadPtx(result.kernel.ptx, "main", card) };
  } catch (error) {
    return { unsupported: `the driver refused the PTX that was made from it: ${messageOf(error)}` };
  }
}

function loadCuda(program: Program, { source, ptx = "", entry }: CudaBody, card: Card): Code {
  try {
    const built = source === undefined ? { ptx, entry } : compileCudaSource(source, entry, card.description.capability);
    checkParameters(program, built.ptx, built.entry);
    return loadPtx(built.ptx, built.entry, card);
  } catch (error) {
    return { failure: { code: "SHADER_INVALID", message: `its cuda body does not load: ${messageOf(error)}` } };
  }
}

function loadPtx(ptx: string, name: string, card: Card): Code {
  let module: Module;
  try {
    module = card.driver.loadModule(ptx);
  } catch (error) {
    if (!isOutOfMemory(error)) throw error;
    return { failure: { code: "OUT_OF_MEMORY", message: "the GPU has no memory left for its code" } };
  }
  try {
    return { module, entry: card.driver.entryOf(module, name) };
  } catch (error) {
    card.whenIdle((driver) => driver.unloadModule(module));
    throw new Error(`it has no entry "${name}" (${messageOf(error)})`, { cause: error });
  }
}

/** The driver would pass a kernel whatever bytes it is given, so a wrong parameter would be garbage or a fault. */
function checkParameters({ slots, params }: Program, ptx: string, name: string): void {
  const entries = ptx.replaceAll(/\/\/.*|\/\*[^]*?\*\//g, "").matchAll(/\.entry\s+([\w$%]+)\s*(?:\(([^)]*)\))?/g);
  const found = [...entries].find((entry) => entry[1] === name);
  // A struct that is passed by value is an array of bytes, whose fields cannot be seen.
  if (!found || found[2]?.includes("[")) return;
  const taken = Array.from((found[2] ?? "").matchAll(/\.([bsuf])(\d+)\b/g), ([, kind, bits]) => ({ kind, bits }));
  const given = [...slots.map((slot) => ({ name: slot.name, type: "u64" })), ...params];
  const fits = ({ type }: { type: string }, at: number): boolean =>
    type.slice(1) === taken[at].bits && (taken[at].kind === "b" || (taken[at].kind === "f") === (type[0] === "f"));
  if (taken.length === given.length && given.every(fits)) return;
  throw new Error(
    `"${name}" takes (${taken.map(({ kind, bits }) => kind + bits).join(", ")}), but the kernel's slots and parameters are ` +
      `(${given.map((each) => `${each.name}: ${each.type === "u64" ? "pointer" : each.type}`).join(", ")})`,
  );
}
