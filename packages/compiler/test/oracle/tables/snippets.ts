import { holds, type Judge } from "../runners/judge.js";
import { type Dispatch, encode, type Scalar } from "../runners/runner.js";

/**
 * A small program. `put(x)` appends an `i32` to the result, and `zero` and `one` are `i32` values that no compiler can
 * know.
 */
export interface Snippet extends Partial<Omit<Dispatch, "wgsl">> {
  readonly directives?: string;
  readonly module?: string;
  readonly main: string;
  readonly expected: readonly number[];
  /** What other buffers must hold afterwards. */
  readonly after?: Record<string, [Scalar, number[]]>;
  /** Why Dawn is not asked. */
  readonly notDawn?: string;
}

const UNWRITTEN = -77;

export function dispatchOf({
  directives = "",
  module = "",
  main,
  expected,
  after = {},
  ...rest
}: Snippet): [Dispatch, Judge] {
  const wgsl = `${directives}
    @group(0) @binding(10) var<storage, read_write> out: array<i32>;
    @group(0) @binding(11) var<storage> given: vec2<i32>;
    var<private> count: u32;
    fn put(value: i32) { out[count] = value; count++; }
    ${module}
    @compute @workgroup_size(1) fn main() {
      let zero = given.x;
      let one = given.y;
      ${main}
    }`;
  const results = [...expected, UNWRITTEN];
  const buffers = {
    ...rest.buffers,
    given: encode("i32", [0, 1]),
    out: encode(
      "i32",
      results.map(() => UNWRITTEN),
    ),
  };
  const judges = Object.entries({ out: ["i32", results], ...after } as const).map(([name, [type, values]]) =>
    holds(name, type, values),
  );
  return [{ ...rest, wgsl, buffers }, (left) => judges.flatMap((judge) => judge(left))];
}
