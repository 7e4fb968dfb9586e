import { describe, expect, test } from "vitest";
import { open } from "../../runtime/test/support.js";
import { caseOf, expectRandomProducts, resultOf } from "./matmul-cases.js";
import { openCard } from "./product-support.js";
import { CPU, firstDifference } from "./support.js";

describe.each([
  ["CPU workers", () => open(CPU)],
  ["CUDA", openCard],
])("in f64 on %s", (_, openRuntime) => {
  test("products agree with the definition", async () => expectRandomProducts(await openRuntime(), "f64", 15));

  test("alpha keeps every bit", async () => {
    const example = caseOf("f64", { rows: 2, inner: 3, columns: 2, alpha: 1 + 2 ** -40 });
    expect(firstDifference(await resultOf(await openRuntime(), example), example.expected)).toBe(-1);
  });
});
