import { expect, test } from "vitest";
import { compileExpression, substituteNames } from "../src/expression.js";

const evaluate = (source, values) => {
  const text = substituteNames(source, (name) => values[name]);
  return compileExpression(text, (name) => (name === "n.length" ? () => 100 : undefined))(undefined);
};

test.each([
  ["1-n", { n: -2 }, 3],
  ["n + n.length", { n: 1 }, 101],
  ["max(max, 1e3) * e3", { max: 5, e3: 2 }, 2000],
  ["n / 1e21", { n: 1e21 }, 1],
  ["max(n, 1)", { n: -Infinity }, 1],
  ["1 / n", { n: Infinity }, 0],
  ["n", { n: NaN }, NaN],
])("%s with %o is %d", (source, values, expected) => {
  expect(evaluate(source, values)).toBe(expected);
});

test("a substituted number does not join the one before it", () => {
  expect(() => evaluate("2n", { n: 3 })).toThrow(/unexpected "3"/);
});
