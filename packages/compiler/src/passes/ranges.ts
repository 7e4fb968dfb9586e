import { isFloat } from "../ir/evaluate.js";
import type { Kernel, Register, ScalarType, Statement, Value } from "../ir/ir.js";
import type { Operation } from "../ir/operations.js";
import { visit, writesOf } from "../ir/walk.js";

/** The least and the most that an integer or a `bool` can be. Nothing is known of floats. */
export type Range = readonly [least: number, most: number];

const ANY_FLOAT: Range = [-Infinity, Infinity];

export const FULL_RANGE: Record<ScalarType, Range> = {
  bool: [0, 1],
  i32: [-(2 ** 31), 2 ** 31 - 1],
  u32: [0, 2 ** 32 - 1],
  f16: ANY_FLOAT,
  f32: ANY_FLOAT,
  f64: ANY_FLOAT,
};

export function fixedRange({ workgroupSize }: Kernel, value: Value): Range {
  if (value.kind === "constant" && !isFloat(value.type)) return [value.value, value.value];
  if (value.kind === "position" && value.name === "local") return [0, workgroupSize[value.axis] - 1];
  return value.kind === "length" ? [1, FULL_RANGE.u32[1]] : FULL_RANGE[value.type];
}

function contains(outer: Range, inner: Range): boolean {
  return outer[0] <= inner[0] && inner[1] <= outer[1];
}

function hull(a: Range, b: Range): Range {
  return [Math.min(a[0], b[0]), Math.max(a[1], b[1])];
}

/** The range of a result, from those of the operands. */
export function resultRange(operation: Operation, type: ScalarType, operands: readonly Range[]): Range {
  const full = FULL_RANGE[type];
  const range = isFloat(type) ? undefined : rangeBeforeWrapping(operation, operands);
  return range && contains(full, range) ? range : full;
}

function rangeBeforeWrapping(operation: Operation, [a, b, c]: readonly Range[]): Range | undefined {
  switch (operation) {
    case "move":
    case "convert":
    case "bitcast":
      return a;
    case "add":
      return [a[0] + b[0], a[1] + b[1]];
    case "sub":
      return [a[0] - b[1], a[1] - b[0]];
    case "mul": {
      const corners = [a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]];
      return [Math.min(...corners), Math.max(...corners)];
    }
    case "min":
    case "max":
      return [Math[operation](a[0], b[0]), Math[operation](a[1], b[1])];
    case "select":
      return hull(b, c);
    case "countLeadingZeros":
    case "countOneBits":
      return [0, 32];
    case "and":
      // An operand that is not negative bounds the result.
      return [0, Math.min(a[0] < 0 ? Infinity : a[1], b[0] < 0 ? Infinity : b[1])];
    default:
      return b && a[0] >= 0 && b[0] >= 0 ? naturalRange(operation, a, b) : undefined;
  }
}

/** For operands that are not negative. */
function naturalRange(operation: Operation, a: Range, b: Range): Range | undefined {
  const counts = b[1] < 32 ? b : [0, 31];
  switch (operation) {
    case "div":
      return [Math.floor(a[0] / Math.max(b[1], 1)), Math.floor(a[1] / Math.max(b[0], 1))];
    case "rem":
      return [0, Math.min(a[1], Math.max(b[1] - 1, 0))];
    case "shl":
      return [a[0] * 2 ** counts[0], a[1] * 2 ** counts[1]];
    case "shr":
      return [a[0] >>> counts[1], a[1] >>> counts[0]];
    case "or":
      return [Math.max(a[0], b[0]), onesUpTo(Math.max(a[1], b[1]))];
    case "xor":
      return [0, onesUpTo(Math.max(a[1], b[1]))];
    default:
      return undefined;
  }
}

/** The mask of every bit that a number up to `most` can have. */
export function onesUpTo(most: number): number {
  return 2 ** (32 - Math.clz32(most)) - 1;
}

/** A variable whose range still grows after this many rounds is taken to have any value. */
const ROUNDS_BEFORE_WIDENING = 3;

/** After this many, so is every variable. A long chain of copies would otherwise take a round for each link. */
const MOST_ROUNDS = 12;

/** A range for each register that holds wherever it is read. `variables` are those that are assigned more than once. */
export function findRanges(kernel: Kernel, variables: ReadonlySet<number>): (value: Value) => Range {
  const ranges = new Map<number, Range>();
  const rangeOf = (value: Value): Range =>
    (value.kind === "register" ? ranges.get(value.id) : undefined) ?? fixedRange(kernel, value);

  const writes: { statement: Statement; to: Register }[] = [];
  visit(kernel.body, (statement) => {
    for (const to of writesOf(statement)) if (!isFloat(to.type)) writes.push({ statement, to });
  });
  for (let round = 0, isGrowing = true; isGrowing; round++) {
    isGrowing = false;
    for (const { statement, to } of writes) {
      const full = FULL_RANGE[to.type];
      const range =
        statement.kind === "assign" ? resultRange(statement.operation, to.type, statement.operands.map(rangeOf)) : full;
      const before = ranges.get(to.id);
      const grows = !before || !contains(before, range);
      const widens = round >= (grows ? ROUNDS_BEFORE_WIDENING : MOST_ROUNDS) && variables.has(to.id);
      if (widens ? before === full : !grows) continue;
      ranges.set(to.id, widens ? full : hull(before ?? range, range));
      isGrowing = true;
    }
  }
  return rangeOf;
}
