import { expect, test } from "vitest";
import { ChurnMap, ChurnSet } from "../src/churn.js";

/** Enough to wear out many collections. */
const ROUNDS = 5000;

test("a set and a map keep their entries, in order, through any amount of churn", () => {
  const [set, map, expected] = [new ChurnSet(), new ChurnMap(), []];
  for (let key = 0; key < ROUNDS; key++) {
    set.add(key);
    map.set(key, -key);
    if (key % 97 === 0) expected.push(key);
    else expect([set.delete(key), map.delete(key), set.has(key), map.get(key)]).toEqual([true, true, false, undefined]);
  }
  expect([...set]).toEqual(expected);
  expect([...map.keys()]).toEqual(expected);
  expect(expected.map((key) => map.get(key))).toEqual(expected.map((key) => -key));
  expect([map.size, set.delete(1), map.delete(1)]).toEqual([expected.length, false, false]);
});

test("what is deleted during an iteration is not visited", () => {
  const set = new ChurnSet();
  for (let key = 0; key < ROUNDS; key++) set.add(key);
  const visited = [];
  for (const key of set) {
    visited.push(key);
    set.delete(key);
    set.delete(key + 1);
  }
  expect(visited).toEqual(Array.from({ length: ROUNDS / 2 }, (_, index) => 2 * index));
});
