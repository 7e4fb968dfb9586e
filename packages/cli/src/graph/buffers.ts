import { resolve } from "node:path";
import { bytesPerElement, formatBytes, messageOf, volume } from "@millrace/base";
import { type FileStamp, openArrayFile } from "@millrace/formats";
import type { DataSource, ElementType, FileSource, FillSource, Shape } from "@millrace/library";
import { readInlineData, valueProblem } from "./inline-data.js";
import { LIMITS } from "./limits.js";
import type { JsonLocation } from "./json-location.js";
import type { BufferEntry } from "./schema.js";
import { formatCount, formatShape, quote } from "./wording.js";

/** `{i}`, or `{i:04}` for an index padded to four digits. */
const MEMBER_INDEX = /\{i(?::0?(\d{1,2})d?)?\}/g;

export type BufferSource = DataSource | FillSource | FileSource;

/** What one buffer holds at the start. */
export interface Contents {
  readonly type: ElementType;
  readonly shape: Shape;
  readonly source: BufferSource;
  /** The file's state when the graph was checked, so that a later change to it can be refused. */
  readonly file?: { readonly path: string; readonly stamp: FileStamp };
}

/** A buffer, or a family of them. A plain buffer has the one member 0. */
export class BufferDeclaration {
  readonly name: string;
  readonly location: JsonLocation;
  readonly isFamily: boolean;
  readonly count: number;
  /** For each member, the number (from 1) of the last task that names it, or 0. */
  readonly lastUse: Uint32Array;
  /** For each member, 1 if it is an output. */
  readonly isOutput: Uint8Array;
  /** One entry for each member if each has its own file, and otherwise one entry that all members share. */
  readonly contents: readonly Contents[];

  constructor(name: string, location: JsonLocation, count: number | undefined, contents: readonly Contents[]) {
    this.name = name;
    this.location = location;
    this.isFamily = count !== undefined;
    this.count = count ?? 1;
    this.lastUse = new Uint32Array(this.count);
    this.isOutput = new Uint8Array(this.count);
    this.contents = contents;
  }

  contentsOf(member: number): Contents {
    return this.contents[this.contents.length === 1 ? 0 : member];
  }

  nameOf(member: number): string {
    return this.isFamily ? `${this.name}[${member}]` : this.name;
  }
}

export function memberProblem({ name, count }: BufferDeclaration, member: number): string | undefined {
  if (Number.isInteger(member) && member >= 0 && member < count) return undefined;
  const members = count === 0 ? "no members" : `the members 0 to ${count - 1}`;
  return `the index ${member} is out of range: ${quote(name)} has ${members}`;
}

/** A name whose entry has a mistake maps to undefined, so that its uses are not reported as well. */
export type BufferDeclarations = ReadonlyMap<string, BufferDeclaration | undefined>;

export function declareBuffers(
  entries: Record<string, BufferEntry>,
  location: JsonLocation,
  folder: string,
): BufferDeclarations {
  const declarations = new Map<string, BufferDeclaration | undefined>();
  let total = 0;
  for (const [name, entry] of Object.entries(entries)) {
    const at = location.at(name);
    declarations.set(name, undefined);
    if (!at.isWellFormed) continue;
    total += entry.count ?? 1;
    if (total > LIMITS.buffers) {
      at.report(`this takes the graph over the limit of ${formatCount(LIMITS.buffers)} buffers`);
      continue;
    }
    const contents = readContents(entry, at, folder);
    if (contents) declarations.set(name, new BufferDeclaration(name, at, entry.count, contents));
  }
  return declarations;
}

function readContents(entry: BufferEntry, location: JsonLocation, folder: string): Contents[] | undefined {
  const [first, second] = (["file", "data", "fill"] as const).filter((key) => entry[key] !== undefined);
  if (second) return location.at(second).reportAtKey(`a buffer takes "${first}" or "${second}", not both`);
  if (entry.file !== undefined) return openFiles(entry, entry.file, location.at("file"), folder);
  const contents = entry.data === undefined ? filled(entry, location) : inline(entry, location);
  return contents && [contents];
}

function sizeProblem(type: ElementType, shape: Shape): string | undefined {
  // Axes of length 0 are left out, so that an empty array with an absurdly long axis is refused too.
  if (volume(shape.filter(Boolean)) * bytesPerElement(type) <= LIMITS.bufferBytes) return undefined;
  return `${type} of shape ${formatShape(shape)} is over the limit of ${formatBytes(LIMITS.bufferBytes)} for a buffer`;
}

function filled({ type = "f32", shape, fill = 0 }: BufferEntry, location: JsonLocation): Contents | undefined {
  if (shape === undefined) return location.report('a buffer needs "shape", "data" or "file"');
  const [tooLarge, badFill] = [sizeProblem(type, shape), valueProblem(fill, type)];
  if (badFill) location.at("fill").report(badFill);
  return tooLarge ? location.at("shape").report(tooLarge) : { type, shape, source: { type, shape, fill } };
}

function inline(entry: BufferEntry, location: JsonLocation): Contents | undefined {
  const { type = "f32" } = entry;
  const found = readInlineData(entry.data, type, location.at("data"));
  if (found === undefined) return undefined;
  const { shape = found.shape } = entry;
  if (found.shape.length > 1 ? String(shape) !== String(found.shape) : volume(shape) !== found.data.length) {
    const actual = found.shape.length > 1 ? `the shape ${formatShape(found.shape)}` : `${found.data.length} values`;
    return location.at("shape").report(`the shape ${formatShape(shape)} does not match "data", which has ${actual}`);
  }
  return { type, shape, source: { data: found.data, shape } };
}

/** Stops at a family's first bad file: a wrong pattern would otherwise be reported for every member. */
function openFiles(
  entry: BufferEntry,
  pattern: string,
  location: JsonLocation,
  folder: string,
): Contents[] | undefined {
  const varies = entry.count !== undefined && pattern.search(MEMBER_INDEX) >= 0;
  const contents: Contents[] = [];
  for (let member = 0; member < (varies ? entry.count! : 1); member++) {
    const name = varies ? pattern.replaceAll(MEMBER_INDEX, (_, width) => `${member}`.padStart(width, "0")) : pattern;
    try {
      const { path, stamp, type, shape } = openArrayFile(resolve(folder, name), entry.type);
      const tooLarge = sizeProblem(type, shape);
      if (tooLarge) return location.report(`${name}: ${tooLarge}`);
      if (entry.shape && String(entry.shape) !== String(shape)) {
        return location.report(`${name} has the shape ${formatShape(shape)}, not ${formatShape(entry.shape)}`);
      }
      contents.push({ type, shape, source: { file: path, type }, file: { path, stamp } });
    } catch (error) {
      return location.report(messageOf(error));
    }
  }
  return contents;
}

/** Decodes every file to the end, to find the bad values that a run would meet only when it needs them. */
export async function verifyFiles(declarations: BufferDeclarations): Promise<void> {
  for (const declaration of declarations.values()) {
    try {
      for (const { source } of declaration?.contents ?? []) {
        if ("file" in source) await openArrayFile(String(source.file), source.type).verify();
      }
    } catch (error) {
      declaration?.location.at("file").report(messageOf(error));
    }
  }
}
