import { volume } from "@millrace/base";
import type { Shape } from "@millrace/library";
import { type BufferDeclaration, memberProblem } from "./buffer-declaration.js";
import type { JsonLocation } from "./json-location.js";
import type { Counters, Formula } from "./plan.js";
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

/** Ends an evaluation. Going on with NaN would have whatever uses the value report a second mistake. */
class MissingFact extends Error {
  readonly location: JsonLocation;

  constructor(message: string, location: JsonLocation) {
    super(message);
    this.location = location;
  }
}

/** Reports what a formula threw. `turn` says which turn of its loops it was in. */
export function reportMissingFact(error: unknown, turn = ""): undefined {
  if (!(error instanceof MissingFact)) throw error;
  return error.location.report(error.message + turn);
}

/**
 * Looks up a fact such as `.length` for whichever member is asked for. It throws for a member that lacks the fact or
 * does not exist. A run never sees that, because checking evaluates every expression first.
 */
export function memberFact(
  declaration: BufferDeclaration,
  fact: string,
  location: JsonLocation,
): (member: number) => number {
  const axis = Number(/^\.shape\[(\d+)\]$/.exec(fact)?.[1]);
  // Only the first is reported, and a long loop should not pay for making the others.
  let first: MissingFact | undefined;
  return (member) => {
    const problem = memberProblem(declaration, member);
    const shape = problem ? undefined : declaration.contentsOf(member).shape;
    const value = fact === ".length" ? shape && volume(shape) : shape?.[axis];
    if (value !== undefined) return value;
    const owner = declaration.nameOf(member);
    throw (first ??= new MissingFact(problem ?? describeUnknown(owner + fact, owner, shape!), location));
  };
}

/** A formula's value, or undefined once a missing fact has been reported. */
export function evaluate(formula: Formula, counters: Counters = [], turn = ""): number | undefined {
  try {
    return formula(counters);
  } catch (error) {
    return reportMissingFact(error, turn);
  }
}
