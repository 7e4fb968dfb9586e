// A quicker first stage for an f32 sum into a cell that the body names by a literal, as a plain total does. The
// invocation keeps the cell's sum in two f32: the rounded sum, and the sum of its rounding errors, which Knuth's two-sum
// finds exactly. A value that the pair cannot take without loss becomes a term like any other. So does one that overflows
// or is not finite, since its error is NaN. Only our own compiler can be trusted not to simplify these errors to zero.

/** Each pair takes two registers. */
const MAX_PAIRS = 8;

export interface FloatPairs {
  /** They define `accumulate_NAME`, which passes on to `mr_accumulate<n>` whatever no pair takes. */
  readonly declarations: string;
  /** Statements that pass on the pairs themselves. */
  readonly end: string;
}

function roundingError(a: string, b: string, sum: string): string {
  return `(${a} - (${sum} - (${sum} - ${a}))) + (${b} - (${sum} - ${a}))`;
}

/** For some cells of the slot with this name and index. */
export function floatPairs(name: string, n: number, cells: readonly number[]): FloatPairs {
  const pairs = cells
    .slice(0, MAX_PAIRS)
    .map((cell) => ({ cell, high: `mr_high${n}_${cell}`, low: `mr_low${n}_${cell}` }));
  const additions = pairs.map(
    ({ cell, high, low }) => `if (mr_index == ${cell}u) {
    let mr_high = ${high} + mr_value;
    let mr_error = ${roundingError(high, "mr_value", "mr_high")};
    let mr_low = ${low} + mr_error;
    if (${roundingError(low, "mr_error", "mr_low")} == 0) { ${high} = mr_high; ${low} = mr_low; return; }
  }`,
  );
  const parts = pairs.flatMap(({ cell, high, low }) =>
    [high, low].map((part) => `mr_index = ${cell}u; mr_value = ${part};`),
  );
  return {
    // Adding zero rounds a product, which could otherwise be fused into some of the additions and not into the others.
    declarations: `${pairs.map(({ high, low }) => `var<private> ${high}: f32; var<private> ${low}: f32;`).join("\n")}
fn accumulate_${name}(mr_index: u32, mr_unrounded: f32) {
  let mr_value = mr_unrounded + 0.0;
  ${additions.join("\n  ")}
  mr_accumulate${n}(mr_index, mr_value);
}`,
    // Every call is compiled in line, so a loop makes much less code than a call for each part.
    end: `for (var mr_part = 0u; mr_part < ${parts.length}u; mr_part++) {
    var mr_index = 0u;
    var mr_value = 0f;
    ${parts.map((part, at) => `if (mr_part == ${at}u) { ${part} }`).join("\n    ")}
    mr_accumulate${n}(mr_index, mr_value);
  }`,
  };
}
