import { statSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "@millrace/base";
import type { KernelDefinition } from "@millrace/library";
import type { JsonLocation } from "./json-location.js";
import type { KernelExpressions } from "./kernel-expressions.js";
import type { KernelEntry } from "./schema.js";
import { readTextFile, reasonOf } from "./text-file.js";
import { unknownName } from "./wording.js";

function joinLines(text: string | string[]): string {
  return Array.isArray(text) ? text.join("\n") : text;
}

/** Turns a kernel's bodies into the library's. One with a mistake is reported, and gives undefined. */
export class BodyReader {
  readonly #folder: string;
  readonly #expressions: KernelExpressions;
  readonly #files: Set<string>;

  /** The files that the bodies name are added to `files`. */
  constructor(folder: string, expressions: KernelExpressions, files: Set<string>) {
    this.#files = files;
    this.#folder = folder;
    this.#expressions = expressions;
  }

  cpu(body: NonNullable<KernelEntry["cpu"]>, location: JsonLocation): KernelDefinition["cpu"] {
    let module = body.module;
    try {
      module = module.startsWith("file:") ? fileURLToPath(module) : resolve(this.#folder, module);
      this.#files.add(module);
      if (statSync(module).isFile()) return { module, export: body.export };
      return location.at("module").report(`${module} is not a file`);
    } catch (error) {
      return location.at("module").report(`cannot read ${module}: ${reasonOf(error)}`);
    }
  }

  gpu(entry: KernelEntry, body: NonNullable<KernelEntry["gpu"]>, location: JsonLocation): KernelDefinition["gpu"] {
    const { each, header, canFail, entryPoint } = body;
    const workgroups = body.workgroups && this.#expressions.list(body.workgroups, location.at("workgroups"));
    const constants = body.constants && this.#expressions.constants(body.constants, location.at("constants"));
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

  cuda(body: NonNullable<KernelEntry["cuda"]>, location: JsonLocation): KernelDefinition["cuda"] {
    const { source, ptx, file, entry } = body;
    const [grid, block] = (["grid", "block"] as const).map((key) =>
      this.#expressions.list(body[key], location.at(key)),
    );
    const sharedBytes = this.#expressions.optional(body.sharedBytes, location.at("sharedBytes"));
    const given = [source, ptx, file].filter((each) => each !== undefined);
    if (given.length !== 1) return location.report('a CUDA body takes one of "source", "ptx" and "file"');
    const code = file === undefined ? joinLines(given[0]) : this.#read(file, location);
    if (code === undefined) return undefined;
    const isPtx = ptx !== undefined || file?.toLowerCase().endsWith(".ptx");
    return { ...(isPtx ? { ptx: code } : { source: code }), entry, grid, block, sharedBytes };
  }

  #read(file: string, location: JsonLocation): string | undefined {
    try {
      this.#files.add(resolve(this.#folder, file));
      return readTextFile(resolve(this.#folder, file));
    } catch (error) {
      return location.at("file").report(messageOf(error));
    }
  }
}
