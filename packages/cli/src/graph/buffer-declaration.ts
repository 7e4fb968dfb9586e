import type { FileStamp } from "@millrace/formats";
import type { DataSource, ElementType, FileSource, FillSource, Shape } from "@millrace/library";
import type { JsonLocation } from "./json-location.js";
import { quote } from "./wording.js";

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
  /** One entry for each member if each has its own file or shape, and otherwise one entry that all members share. */
  readonly contents: readonly Contents[];
  /** The shape of some member that differs from the first. */
  readonly otherShape: Shape | undefined;

  constructor(name: string, location: JsonLocation, count: number | undefined, contents: readonly Contents[]) {
    this.name = name;
    this.location = location;
    this.isFamily = count !== undefined;
    this.count = count ?? 1;
    this.lastUse = new Uint32Array(this.count);
    this.isOutput = new Uint8Array(this.count);
    this.contents = contents;
    this.otherShape = contents.slice(1).find(({ shape }) => String(shape) !== String(contents[0].shape))?.shape;
  }

  contentsOf(member: number): Contents {
    return this.contents[this.contents.length === 1 ? 0 : member];
  }

  nameOf(member: number): string {
    return this.isFamily ? `${this.name}[${member}]` : this.name;
  }
}

/** The inverse of `nameOf`, for names that are known to be valid. A family's own name gives its first member. */
export function memberFinder(
  declarations: readonly BufferDeclaration[],
): (name: string) => { declaration: BufferDeclaration; member: number } {
  const byName = new Map(declarations.map((declaration) => [declaration.name, declaration]));
  return (name) => {
    const [family, member = 0] = name.split(/[[\]]/);
    return { declaration: byName.get(family)!, member: Number(member) };
  };
}

export function memberProblem({ name, count }: BufferDeclaration, member: number): string | undefined {
  if (Number.isInteger(member) && member >= 0 && member < count) return undefined;
  const members = count === 0 ? "no members" : `the members 0 to ${count - 1}`;
  return `the index ${member} is out of range: ${quote(name)} has ${members}`;
}
