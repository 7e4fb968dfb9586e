import { statSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "@millrace/base";
import { defineKernel, type Kernel, type KernelDefinition, type Param, type Slot } from "@millrace/library";
import { BUILT_INS, type ShapeRule } from "./built-ins.js";
import type { Place } from "./place.js";
import type { KernelEntry } from "./schema.js";
import { readTextFile, reasonOf } from "./text-file.js";
import { unknownName } from "./wording.js";

export interface GraphKernel {
  readonly name: string;
  readonly buffers: Kernel["buffers"];
  readonly params: Kernel["params"];
  readonly bodies: { readonly cpu: boolean; readonly gpu: boolean };
  /** Absent where a body has a mistake. Its tasks can still be checked against the rest. */
  readonly kernel: Kernel | undefined;
  readonly rule?: ShapeRule;
}

function joinLines(text: string | string[]): string {
  return Array.isArray(text) ? text.join("\n") : text;
}

/** The kernels of a graph, and the built-in ones. Defining them reads WGSL files, and loads no module. */
export class KernelTable {
  readonly #entries: ReadonlyMap<string, KernelEntry>;
  readonly #place: Place;
  readonly #folder: string;
  readonly #defined = new Map<string, GraphKernel | undefined>(BUILT_INS);

  constructor(entries: Record<string, KernelEntry>, place: Place, folder: string) {
    this.#entries = new Map(Object.entries(entries));
    this.#place = place;
    this.#folder = folder;
    for (const name of this.#entries.keys()) this.find(name, place);
  }

  /** Undefined, with a complaint at `use`, for an unknown name; and for a kernel whose mistake is already reported. */
  find(name: string, use: Place): GraphKernel | undefined {
    if (this.#defined.has(name)) return this.#defined.get(name);
    const entry = this.#entries.get(name);
    if (entry === undefined) {
      return use.complain(unknownName("kernel", name, [...this.#entries.keys(), ...BUILT_INS.keys()]));
    }
    const kernel = this.#define(name, entry, this.#place.at(name));
    this.#defined.set(name, kernel);
    return kernel;
  }

  #define(name: string, entry: KernelEntry, place: Place): GraphKernel | undefined {
    if (!place.enterable) return undefined;
    const cpu = entry.cpu && place.at("cpu").sound ? this.#cpuBody(entry.cpu, place.at("cpu")) : undefined;
    if (!place.at("buffers").sound || !place.at("params").sound) return undefined;
    const gpu = entry.gpu && place.at("gpu").sound ? this.#gpuBody(entry, entry.gpu, place.at("gpu")) : undefined;

    const buffers: Record<string, Slot> = {};
    let complete = place.sound && Boolean(cpu) === Boolean(entry.cpu) && Boolean(gpu) === Boolean(entry.gpu);
    for (const [slot, { access, type, atomic, vector, shape, reduce }] of Object.entries(entry.buffers)) {
      const at = place.at("buffers").at(slot).at("reduce");
      const reducer = typeof reduce === "object" ? this.#reducer(reduce, at) : reduce;
      if (reduce && !reducer) complete = false;
      buffers[slot] = { access, type, atomic, vector, shape, reduce: reducer };
    }
    const params: Record<string, Param> = {};
    for (const [key, param] of Object.entries(entry.params ?? {})) {
      if (typeof param === "string") params[key] = param;
      else params[key] = param.default === undefined ? param.type : { type: param.type, default: param.default };
    }

    const { canFail, failMessage, cost, recompute } = entry;
    let kernel: Kernel | undefined;
    try {
      if (complete) kernel = defineKernel({ name, buffers, params, cpu, gpu, canFail, failMessage, cost, recompute });
    } catch (error) {
      place.complainOfKey(messageOf(error));
    }
    const bodies = { cpu: !kernel || Boolean(cpu), gpu: !kernel || Boolean(gpu) };
    return { name, buffers, params, bodies, kernel };
  }

  #reducer(names: { init: string; combine: string }, place: Place): Slot["reduce"] {
    const [init, combine] = (["init", "combine"] as const).map((role) => {
      // This also rules out a kernel that reduces with itself.
      const slots = Object.values(this.#entries.get(names[role])?.buffers ?? {});
      if (slots.some((slot) => slot?.reduce)) return place.at(role).complain("a reducer's kernels cannot accumulate");
      return this.find(names[role], place.at(role))?.kernel;
    });
    return init && combine && { init, combine };
  }

  #cpuBody(body: NonNullable<KernelEntry["cpu"]>, place: Place): KernelDefinition["cpu"] {
    let module = body.module;
    try {
      module = module.startsWith("file:") ? fileURLToPath(module) : resolve(this.#folder, module);
      if (statSync(module).isFile()) return { module, export: body.export };
      return place.at("module").complain(`${module} is not a file`);
    } catch (error) {
      return place.at("module").complain(`cannot read ${module}: ${reasonOf(error)}`);
    }
  }

  #gpuBody(entry: KernelEntry, body: NonNullable<KernelEntry["gpu"]>, place: Place): KernelDefinition["gpu"] {
    const { each, workgroups, header, canFail } = body;
    const wgsl = this.#code(body, place);
    if ((each === undefined) === (workgroups === undefined)) {
      return place.complain('a GPU body takes either "each", for statements, or "workgroups", for a whole shader');
    }
    if (each !== undefined && !Object.hasOwn(entry.buffers, each)) {
      return place.at("each").complain(unknownName("buffer", each, Object.keys(entry.buffers)));
    }
    if (workgroups && header !== undefined) return place.at("header").complainOfKey('"header" goes with "each" only');
    if (wgsl === undefined) return undefined;
    return workgroups
      ? { wgsl, workgroups, canFail }
      : { each: each!, wgsl, header: header && joinLines(header), canFail };
  }

  #code({ wgsl, file }: NonNullable<KernelEntry["gpu"]>, place: Place): string | undefined {
    if (wgsl !== undefined && file === undefined) return joinLines(wgsl);
    if (wgsl !== undefined || file === undefined) return place.complain('a GPU body takes either "wgsl" or "file"');
    try {
      return readTextFile(resolve(this.#folder, file));
    } catch (error) {
      return place.at("file").complain(messageOf(error));
    }
  }
}
