import { statSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "@millrace/base";
import {
  defineKernel,
  type Kernel,
  type KernelDefinition,
  MillraceError,
  type Param,
  type ParamType,
  type Slot,
} from "@millrace/library";
import { BUILT_INS } from "./built-ins.js";
import { expressionIn, type NameScope } from "./formulas.js";
import { type GraphKernel, typeOfParam } from "./graph-kernel.js";
import type { JsonLocation } from "./json-location.js";
import { LIBRARY_CALLS } from "./library-calls.js";
import { literalParam } from "./numbers.js";
import type { Expression, KernelEntry } from "./schema.js";
import { readTextFile, reasonOf } from "./text-file.js";
import { unknownName } from "./wording.js";

const PREDEFINED = new Map([...BUILT_INS, ...LIBRARY_CALLS]);

function joinLines(text: string | string[]): string {
  return Array.isArray(text) ? text.join("\n") : text;
}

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
  readonly #entries: ReadonlyMap<string, KernelEntry>;
  readonly #location: JsonLocation;
  readonly #folder: string;
  readonly #scope: NameScope;
  readonly #defined = new Map<string, GraphKernel | undefined>(PREDEFINED);
  /** How many expressions have had no value so far. Each has been reported, here or at a setting. */
  #badExpressions = 0;

  constructor(entries: Record<string, KernelEntry>, location: JsonLocation, folder: string, scope: NameScope) {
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
    const badBefore = this.#badExpressions;
    const cpu = entry.cpu && location.at("cpu").isWellFormed ? this.#cpuBody(entry.cpu, location.at("cpu")) : undefined;
    if (!location.at("buffers").isWellFormed || !location.at("params").isWellFormed) return undefined;
    const gpu =
      entry.gpu && location.at("gpu").isWellFormed ? this.#gpuBody(entry, entry.gpu, location.at("gpu")) : undefined;
    const cuda =
      entry.cuda && location.at("cuda").isWellFormed ? this.#cudaBody(entry.cuda, location.at("cuda")) : undefined;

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
        shape: shape && this.#expressions(shape, at.at("shape")),
        reduce: reducer,
      };
    }
    const params: Record<string, Param> = {};
    for (const [key, param] of Object.entries(entry.params ?? {})) {
      if (typeof param === "string") params[key] = param;
      else
        params[key] =
          param.default === undefined
            ? param.type
            : this.#withDefault(param.type, param.default, location.at("params").at(key).at("default"));
    }

    const { canFail, failMessage, recompute } = entry;
    const cost = location.at("cost").isWellFormed ? this.#optional(entry.cost, location.at("cost")) : undefined;
    let kernel: Kernel | undefined;
    try {
      if (complete && this.#badExpressions === badBefore)
        kernel = defineKernel({ name, buffers, params, cpu, gpu, cuda, canFail, failMessage, cost, recompute });
    } catch (error) {
      location.reportAtKey(messageOf(error));
    }
    if (kernel)
      return { name, buffers, params, bodies: { cpu: Boolean(cpu ?? gpu), gpu: Boolean(gpu ?? cuda) }, kernel };
    const bodies = { cpu: true, gpu: true };
    return { name, buffers, params, bodies, kernel: withoutBodies(name, buffers, params), hasMistake: true };
  }

  /** Counts a missing value, and gives one that will never be used in its place. */
  #known<T>(value: T | undefined): T | 0 {
    if (value === undefined) this.#badExpressions++;
    return value ?? 0;
  }

  #optional(expression: Expression | undefined, location: JsonLocation): string | number | undefined {
    return expression === undefined ? undefined : this.#known(this.#scope.withSettings(expression, location));
  }

  #expressions(expressions: readonly Expression[], location: JsonLocation): (string | number)[] {
    return expressions.map((each, index) => this.#known(this.#scope.withSettings(each, location.at(index))));
  }

  #withDefault(type: ParamType, given: unknown, location: JsonLocation): Param {
    const expression = expressionIn(given);
    if (expression === undefined || type === "string" || type === "json") {
      return { type, default: literalParam(given, type) };
    }
    return { type, default: this.#known(this.#scope.value(expression, type, location.at("expr"))) };
  }

  #constant(given: Expression | boolean, location: JsonLocation): number | boolean {
    return typeof given === "boolean" ? given : this.#known(this.#scope.value(given, "f64", location));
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

  #cpuBody(body: NonNullable<KernelEntry["cpu"]>, location: JsonLocation): KernelDefinition["cpu"] {
    let module = body.module;
    try {
      module = module.startsWith("file:") ? fileURLToPath(module) : resolve(this.#folder, module);
      if (statSync(module).isFile()) return { module, export: body.export };
      return location.at("module").report(`${module} is not a file`);
    } catch (error) {
      return location.at("module").report(`cannot read ${module}: ${reasonOf(error)}`);
    }
  }

  #gpuBody(entry: KernelEntry, body: NonNullable<KernelEntry["gpu"]>, location: JsonLocation): KernelDefinition["gpu"] {
    const { each, header, canFail, entryPoint } = body;
    const workgroups = body.workgroups && this.#expressions(body.workgroups, location.at("workgroups"));
    const constants =
      body.constants &&
      Object.fromEntries(
        Object.entries(body.constants).map(([key, value]) => [
          key,
          this.#constant(value, location.at("constants").at(key)),
        ]),
      );
    const bindings = body.bindings as Record<string, [number, number]> | undefined;
    const wgsl = this.#code(body, location);
    if ((each === undefined) === (workgroups === undefined)) {
      return location.report('a GPU body takes either "each", for statements, or "workgroups", for a whole shader');
    }
    if (each !== undefined && !Object.hasOwn(entry.buffers, each)) {
      return location.at("each").report(unknownName("buffer", each, Object.keys(entry.buffers)));
    }
    if (workgroups && header !== undefined) return location.at("header").reportAtKey('"header" goes with "each" only');
    if (!workgroups && entryPoint !== undefined)
      return location.at("entryPoint").reportAtKey('"entryPoint" goes with "workgroups" only');
    const stray = Object.keys(bindings ?? {}).find((slot) => !Object.hasOwn(entry.buffers, slot));
    if (stray)
      return location
        .at("bindings")
        .at(stray)
        .reportAtKey(unknownName("buffer", stray, Object.keys(entry.buffers)));
    if (wgsl === undefined) return undefined;
    return workgroups
      ? { wgsl, workgroups, canFail, entryPoint, constants, bindings }
      : { each: each!, wgsl, header: header && joinLines(header), canFail, constants, bindings };
  }

  #code({ wgsl, file }: NonNullable<KernelEntry["gpu"]>, location: JsonLocation): string | undefined {
    if (wgsl !== undefined && file === undefined) return joinLines(wgsl);
    if (wgsl !== undefined || file === undefined) return location.report('a GPU body takes either "wgsl" or "file"');
    return this.#read(file, location);
  }

  #cudaBody(body: NonNullable<KernelEntry["cuda"]>, location: JsonLocation): KernelDefinition["cuda"] {
    const { source, ptx, file, entry } = body;
    const [grid, block] = (["grid", "block"] as const).map((key) => this.#expressions(body[key], location.at(key)));
    const sharedBytes = this.#optional(body.sharedBytes, location.at("sharedBytes"));
    const given = [source, ptx, file].filter((each) => each !== undefined);
    if (given.length !== 1) return location.report('a CUDA body takes one of "source", "ptx" and "file"');
    const code = file === undefined ? joinLines(given[0]) : this.#read(file, location);
    if (code === undefined) return undefined;
    const isPtx = ptx !== undefined || file?.toLowerCase().endsWith(".ptx");
    return { ...(isPtx ? { ptx: code } : { source: code }), entry, grid, block, sharedBytes };
  }

  #read(file: string, location: JsonLocation): string | undefined {
    try {
      return readTextFile(resolve(this.#folder, file));
    } catch (error) {
      return location.at("file").report(messageOf(error));
    }
  }
}
