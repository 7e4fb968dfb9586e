import { volume } from "@millrace/base";
import type { Shape } from "@millrace/library";
import { type BufferDeclaration, memberProblem } from "./buffer-declaration.js";
import type { JsonLocation } from "./json-location.js";
import { formatShape, quote, unknownName } from "./wording.js";

// What an expression may ask about a buffer. `owner` is the text before the dot, as in `x`, `f` or `f[2]`.

function factsOf(owner: string, shape: Shape): Map<string, number> {
  const extents = shape.map((extent, axis) => [`${owner}.shape[${axis}]`, extent] as const);
  return new Map([[`${owner}.length`, volume(shape)], ...extents]);
}

function describeUnknown(name: string, owner: string, shape: Shape, others: readonly string[] = []): string {
  if (name.startsWith(`${owner}.shape[`)) {
    return `there is no ${name}: ${quote(owner)} has the shape ${formatShape(shape)}`;
  }
  return unknownName("name", name, [...others, ...factsOf(owner, shape).keys()]);
}

/** Looks up a name without an index, such as `x.shape[0]` or `f.count`. */
export function bufferFact(declaration: BufferDeclaration, name: string, location: JsonLocation): number | undefined {
  const { name: owner, isFamily, count, contents, otherShape } = declaration;
  const familyFacts = isFamily ? [`${owner}.count`] : [];
  if (familyFacts.includes(name)) return count;
  if (contents.length === 0) return location.report(`there is no ${name}: ${quote(owner)} has no members`);
  const [{ shape }] = contents;
  if (otherShape) {
    const shapes = `${formatShape(shape)} and ${formatShape(otherShape)}`;
    return location.report(`${quote(owner)} has members of ${shapes}; name one, as in "${owner}[0].length"`);
  }
  return factsOf(owner, shape).get(name) ?? location.report(describeUnknown(name, owner, shape, familyFacts));
}

/**
 * Looks up a fact such as `.length` for whichever member is asked for. A member that lacks it, or does not exist, gives
 * NaN, and the first such is reported: checking evaluates every expression before anything runs.
 */
export function memberFact(
  declaration: BufferDeclaration,
  fact: string,
  location: JsonLocation,
): (member: number) => number {
  const axis = Number(/^\.shape\[(\d+)\]$/.exec(fact)?.[1]);
  let isReported = false;
  return (member) => {
    const problem = memberProblem(declaration, member);
    const shape = problem ? undefined : declaration.contentsOf(member).shape;
    const value = fact === ".length" ? shape && volume(shape) : shape?.[axis];
    if (value !== undefined) return value;
    const owner = declaration.nameOf(member);
    if (!isReported) location.report(problem ?? describeUnknown(owner + fact, owner, shape!));
    isReported = true;
    return NaN;
  };
}
