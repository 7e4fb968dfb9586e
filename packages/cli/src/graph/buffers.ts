import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { bytesPerElement, formatBytes, messageOf, volume } from "@millrace/base";
import { openArrayFile } from "@millrace/formats";
import type { ElementType, Shape } from "@millrace/library";
import { BufferDeclaration, type Contents } from "./buffer-declaration.js";
import type { NameScope } from "./formulas.js";
import { readInlineData } from "./inline-data.js";
import { LIMITS } from "./limits.js";
import type { JsonLocation } from "./json-location.js";
import type { Overrides } from "./overrides.js";
import type { BufferEntry } from "./schema.js";
import { formatCount, formatShape } from "./wording.js";

/** `{i}`, or `{i:04}` for an index padded to four digits. */
const MEMBER_INDEX = /\{i(?::0?(\d{1,2})d?)?\}/g;
/** Only advice goes by a file's name. Its format is told by content. */
const MATRIX_MARKET_NAME = /\.mtx(?:\.gz)?$/i;
const AS_CSR = '; the keys "indptr", "indices" and "data" give it as CSR';

/** A buffer's entry, with its sizes worked out. */
type SizedEntry = Omit<BufferEntry, "shape" | "count"> & {
  /** One for each member, or one that all share. */
  readonly shapes?: readonly Shape[];
  readonly count?: number;
};

/** Turns the entries of `buffers` into declarations. It reads the headers of their files. */
export class BufferReader {
  readonly #folder: string;
  readonly #overrides: Overrides;
  #total = 0;

  constructor(folder: string, overrides: Overrides) {
    this.#folder = folder;
    this.#overrides = overrides;
  }

  declare(name: string, entry: BufferEntry, location: JsonLocation, scope: NameScope): BufferDeclaration | undefined {
    const sized = location.isWellFormed ? withSizes(entry, location, scope) : undefined;
    if (sized === undefined) return undefined;
    this.#total += sized.count ?? 1;
    if (this.#total > LIMITS.buffers) {
      return location.report(`this takes the graph over the limit of ${formatCount(LIMITS.buffers)} buffers`);
    }
    const contents = this.#readContents(name, sized, location, scope);
    return contents && new BufferDeclaration(name, location, sized.count, contents);
  }

  #readContents(name: string, entry: SizedEntry, location: JsonLocation, scope: NameScope): Contents[] | undefined {
    const [first, second] = (["file", "data", "fill"] as const).filter((key) => entry[key] !== undefined);
    if (second) return location.at(second).reportAtKey(`a buffer takes "${first}" or "${second}", not both`);
    const input = this.#overrides.input?.get(name);
    // An .npy file holds one array, so the key for the file that it replaces does not apply to it.
    const ownKey = input?.toLowerCase().endsWith(".npy") ? undefined : entry.key;
    const key = this.#overrides.key?.has(name) ? this.#overrides.key.get(name) || undefined : ownKey;
    const at = location.at("file");
    if (input !== undefined) {
      // Tasks were written for the type that the buffer has without --input, so the file is converted to that.
      const hasOwnValues = entry.file === undefined && (first ?? entry.shapes) !== undefined;
      const type = entry.type ?? (hasOwnValues ? "f32" : undefined);
      return openFiles({ ...entry, type, key }, input, ".", (problem) =>
        at.report(`--input ${name}: ${problem}${inputAdvice(name, input, problem)}`),
      );
    }
    if (entry.file !== undefined) {
      return openFiles({ ...entry, key }, entry.file, this.#folder, (problem) => at.report(problem));
    }
    if (entry.data === undefined && entry.shapes === undefined) {
      return location.report(`a buffer needs "shape", "data" or "file", or else --input ${name}=FILE`);
    }
    if (key !== undefined) return location.at("key").reportAtKey('a key goes with "file" or --input only');
    return (entry.data === undefined ? filled : inline)(entry, location, scope);
  }
}

/** A reader's message speaks of "key", which on the command line is a flag of its own. */
function inputAdvice(name: string, input: string, problem: string): string {
  const isAboutKey = problem.includes("; its keys are ");
  if (isAboutKey && MATRIX_MARKET_NAME.test(input)) {
    return `; choose one with --key ${name}=KEY, or the dense matrix with --key ${name}=`;
  }
  const hasKeyInPath = /\.(?:npz|safetensors|mtx|gz)[:#[,][^/\\]+$/i.test(input) && !existsSync(input);
  return hasKeyInPath || isAboutKey ? `; choose an array with --key ${name}=KEY` : "";
}

function withSizes(entry: BufferEntry, location: JsonLocation, scope: NameScope): SizedEntry | undefined {
  const count = entry.count === undefined ? undefined : scope.count(entry.count, location.at("count"), LIMITS.buffers);
  if (count === undefined && entry.count !== undefined) return undefined;
  const shapes = entry.shape && scope.shapes(entry.shape, count, location.at("shape"));
  return entry.shape && !shapes ? undefined : { ...entry, count, shapes };
}

function sizeProblem(type: ElementType, shape: Shape): string | undefined {
  // Axes of length 0 are left out, so that an empty array with an absurdly long axis is refused too.
  if (volume(shape.filter(Boolean)) * bytesPerElement(type) <= LIMITS.bufferBytes) return undefined;
  return `${type} of shape ${formatShape(shape)} is over the limit of ${formatBytes(LIMITS.bufferBytes)} for a buffer`;
}

function filled(entry: SizedEntry, location: JsonLocation, scope: NameScope): Contents[] | undefined {
  const { type = "f32", shapes = [] } = entry;
  // A bad value is replaced, so that the tasks which use the buffer are still checked.
  const fill = scope.value(entry.fill ?? 0, type, location.at("fill")) ?? 0;
  const tooLarge = shapes.find((shape) => sizeProblem(type, shape));
  if (tooLarge) return location.at("shape").report(sizeProblem(type, tooLarge)!);
  return shapes.map((shape) => ({ type, shape, source: { type, shape, fill } }));
}

function inline(entry: SizedEntry, location: JsonLocation, scope: NameScope): Contents[] | undefined {
  const { type = "f32" } = entry;
  const found = readInlineData(entry.data, type, location.at("data"), scope);
  if (found === undefined) return undefined;
  const { shapes = [found.shape] } = entry;
  const isNested = found.shape.length > 1;
  const misfit = shapes.find((shape) =>
    isNested ? String(shape) !== String(found.shape) : volume(shape) !== found.data.length,
  );
  if (misfit) {
    const actual = isNested ? `the shape ${formatShape(found.shape)}` : `${found.data.length} values`;
    return location.at("shape").report(`the shape ${formatShape(misfit)} does not match "data", which has ${actual}`);
  }
  return shapes.map((shape) => ({ type, shape, source: { data: found.data, type, shape } }));
}

/** Stops at a family's first bad file: a wrong pattern would otherwise be reported for every member. */
function openFiles(
  entry: SizedEntry,
  pattern: string,
  folder: string,
  report: (problem: string) => undefined,
): Contents[] | undefined {
  const varies = entry.count !== undefined && [pattern, entry.key ?? ""].some((text) => text.search(MEMBER_INDEX) >= 0);
  const { shapes = [] } = entry;
  const contents: Contents[] = [];
  for (let member = 0; member < (varies ? entry.count! : 1); member++) {
    const numbered = (text: string): string =>
      varies ? text.replaceAll(MEMBER_INDEX, (_, width) => `${member}`.padStart(width, "0")) : text;
    const [name, key] = [numbered(pattern), entry.key && numbered(entry.key)];
    try {
      const { path, stamp, type, shape } = openArrayFile(resolve(folder, name), entry.type, key);
      const tooLarge = sizeProblem(type, shape);
      const advice = key === undefined && MATRIX_MARKET_NAME.test(name) ? AS_CSR : "";
      if (tooLarge) return report(`${name}: ${tooLarge}${advice}`);
      const declared = varies && shapes.length > 1 ? [shapes[member]] : shapes;
      const other = declared.find((each) => String(each) !== String(shape));
      if (other) return report(`${name} has the shape ${formatShape(shape)}, not ${formatShape(other)}`);
      contents.push({ type, shape, source: { file: path, type, key }, file: { path, stamp } });
    } catch (error) {
      return report(messageOf(error));
    }
  }
  return contents;
}

/** Decodes every file to the end, to find the bad values that a run would meet only when it needs them. */
export async function verifyFiles(declarations: readonly BufferDeclaration[]): Promise<void> {
  for (const { contents, location } of declarations) {
    try {
      for (const { source } of contents) {
        if (!("file" in source)) continue;
        const file = openArrayFile(String(source.file), source.type, source.key);
        // Otherwise the unpacked copies of all compressed files would be on the disk at once.
        await file.verify().finally(() => file.release?.());
      }
    } catch (error) {
      location.at("file").report(messageOf(error));
    }
  }
}
