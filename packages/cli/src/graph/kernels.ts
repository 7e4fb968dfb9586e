import { messageOf } from "@millrace/base";
import { defineKernel, type Kernel, MillraceError, type Param, type Slot } from "@millrace/library";
import { BUILT_INS } from "./built-ins.js";
import { NameScope } from "./formulas.js";
import { type GraphKernel, typeOfParam } from "./graph-kernel.js";
import type { JsonLocation } from "./json-location.js";
import { BodyReader } from "./kernel-bodies.js";
import { KernelExpressions } from "./kernel-expressions.js";
import { LIBRARY_CALLS } from "./library-calls.js";
import type { KernelEntry } from "./schema.js";
import { unknownName } from "./wording.js";

const PREDEFINED = new Map([...BUILT_INS, ...LIBRARY_CALLS]);

/** Keeps only what a task's arguments are checked against, so that a mistake in a kernel hides none in its tasks. */
function withoutBodies(name: string, slots: Record<string, Slot>, declared: Record<string, Param>): Kernel | undefined {
  const buffers: Record<string, Slot> = {};
  for (const [slot, { access, type, vector }] of Object.entries(slots)) {
    // Accumulating f16 takes a custom reducer, which may be where the mistake is.
    const needsReducer = access === "accumulate" && [type].flat().includes("f16");
    if (access !== "scratch") buffers[slot] = { access: needsReducer ? "readwrite" : access, type, vector };
  }
  const params = Object.fromEntries(Object.entries(declared).map(([key, param]) => [key, typeOfParam(param)]));
  // The library checks the length of a vector only for a kernel with a GPU body, but not all types allow such a body.
  for (const gpu of [{ wgsl: "", workgroups: [1] }, undefined]) {
    try {
      return defineKernel({ name, buffers, params, cpu: () => {}, gpu });
    } catch (error) {
      if (!(error instanceof MillraceError)) throw error;
    }
  }
  return undefined;
}

/** The kernels of a graph, and the built-in ones. Defining them reads their files of code, and loads no module. */
export class KernelTable {
  /** The modules and the files of GPU code that its kernels name. */
  readonly codeFiles = new Set<string>();
  readonly #entries: ReadonlyMap<string, KernelEntry>;
  readonly #location: JsonLocation;
  readonly #folder: string;
  readonly #scope: NameScope;
  readonly #defined = new Map<string, GraphKernel | undefined>(PREDEFINED);

  constructor(entries: Record<string, KernelEntry>, location: JsonLocation, folder: string, scope = new NameScope()) {
    this.#entries = new Map(Object.entries(entries));
    this.#location = location;
    this.#folder = folder;
    this.#scope = scope;
    for (const name of this.#entries.keys()) this.find(name, location);
  }

  /** Reports an unknown name at `use`. Returns undefined for that, and for a kernel too malformed to check tasks against. */
  find(name: string, use: JsonLocation): GraphKernel | undefined {
    if (this.#defined.has(name)) return this.#defined.get(name);
    const entry = this.#entries.get(name);
    if (entry === undefined) {
      return use.report(unknownName("kernel", name, [...this.#entries.keys(), ...PREDEFINED.keys()]));
    }
    const kernel = this.#define(name, entry, this.#location.at(name));
    this.#defined.set(name, kernel);
    return kernel;
  }

  #define(name: string, entry: KernelEntry, location: JsonLocation): GraphKernel | undefined {
    if (!location.hasRightKind) return undefined;
    const expressions = new KernelExpressions(this.#scope);
    const reader = new BodyReader(this.#folder, expressions, this.codeFiles);
    const cpu = entry.cpu && location.at("cpu").isWellFormed ? reader.cpu(entry.cpu, location.at("cpu")) : undefined;
    if (!location.at("buffers").isWellFormed || !location.at("params").isWellFormed) return undefined;
    const gpu =
      entry.gpu && location.at("gpu").isWellFormed ? reader.gpu(entry, entry.gpu, location.at("gpu")) : undefined;
    const cuda =
      entry.cuda && location.at("cuda").isWellFormed ? reader.cuda(entry.cuda, location.at("cuda")) : undefined;

    const buffers: Record<string, Slot> = {};
    let complete = location.isWellFormed && !cpu === !entry.cpu && !gpu === !entry.gpu && !cuda === !entry.cuda;
    for (const [slot, { access, type, atomic, vector, shape, reduce }] of Object.entries(entry.buffers)) {
      const at = location.at("buffers").at(slot);
      const reducer = typeof reduce === "object" ? this.#reducer(reduce, at.at("reduce")) : reduce;
      if (reduce && !reducer) complete = false;
      buffers[slot] = {
        access,
        type,
        atomic,
        vector,
        shape: shape && expressions.list(shape, at.at("shape")),
        reduce: reducer,
      };
    }
    const params: Record<string, Param> = {};
    for (const [key, param] of Object.entries(entry.params ?? {})) {
      params[key] = expressions.param(param, location.at("params").at(key));
    }

    const { canFail, failMessage, recompute } = entry;
    const cost = expressions.optional(entry.cost, location.at("cost"));
    const concurrency = expressions.count(entry.concurrency, location.at("concurrency"));
    const options = { canFail, failMessage, cost, concurrency, recompute };
    let kernel: Kernel | undefined;
    try {
      if (complete && !expressions.hasMistake)
        kernel = defineKernel({ name, buffers, params, cpu, gpu, cuda, ...options });
    } catch (error) {
      location.reportAtKey(messageOf(error));
    }
    if (kernel)
      return {
        name,
        buffers,
        params,
        bodies: { cpu: Boolean(cpu ?? gpu), gpu: Boolean(gpu ?? cuda) },
        kernel,
        concurrency,
      };
    const bodies = { cpu: true, gpu: true };
    return { name, buffers, params, bodies, kernel: withoutBodies(name, buffers, params), hasMistake: true };
  }

  #reducer(names: { init: string; combine: string }, location: JsonLocation): Slot["reduce"] {
    const [init, combine] = (["init", "combine"] as const).map((role) => {
      // This check also stops the endless recursion of a kernel that names itself as its reducer.
      const slots = Object.values(this.#entries.get(names[role])?.buffers ?? {});
      if (slots.some((slot) => slot?.reduce)) return location.at(role).report("a reducer's kernels cannot accumulate");
      const found = this.find(names[role], location.at(role));
      return found?.hasMistake ? undefined : found?.kernel;
    });
    return init && combine && { init, combine };
  }
}
