import { describe, test } from "vitest";
import { expectNone, faultsOf, ours } from "./runners/compare.js";
import { floatFunctions } from "./tables/float-functions.js";
import { conversion, integerFunctions } from "./tables/integer-functions.js";
import { type Componentwise, componentwise, type Element, type Overload, tabulate } from "./tables/overload.js";
import { BIT_FUNCTIONS, geometry } from "./tables/vector-functions.js";

// Each function is called at run time and in constant expressions, on scalars and on vectors of every width.

const ELEMENTS = ["bool", "i32", "u32", "f16", "f32", "f64"] as const;

/** Dawn would take longer than all the rest, and shows only that the tables are right. Ask it after changing them. */
const RUNNERS = process.env.TABLES_ON_DAWN ? undefined : ours;

async function check(overloads: Overload[]) {
  expectNone(await faultsOf(...tabulate(overloads), RUNNERS));
}

function testEach(element: Element, entries: Componentwise[]) {
  for (const entry of entries) test(entry.text, () => check(componentwise(element, entry)));
}

describe.each(["i32", "u32"] as const)("%s", (element) => testEach(element, integerFunctions(element)));

describe.each(["f16", "f32", "f64"] as const)("%s", (element) => {
  testEach(element, floatFunctions(element));
  const overloads = geometry(element);
  for (const text of new Set(overloads.map((overload) => overload.text))) {
    test(`${text} of vectors or matrices`, () => check(overloads.filter((overload) => overload.text === text)));
  }
});

describe.each(ELEMENTS)("a conversion from %s", (from) => {
  test.each(ELEMENTS)("to %s", (to) => check(componentwise(from, conversion(from, to))));
});

test.each(Object.entries(BIT_FUNCTIONS))("%s", (_, overloads) => check(overloads));
