import assert from "node:assert/strict";
import { FAILING } from "./kernels.js";
import { volume } from "./random-graph.js";

/** Where each element of a box lies in its row-major parent. */
export function indicesOf(start, shape, extent) {
  let indices = [0];
  for (const [axis, length] of shape.entries()) {
    const inner = [];
    for (const outer of indices)
      for (let at = 0; at < length; at++) inner.push(outer * extent[axis] + start[axis] + at);
    indices = inner;
  }
  return indices;
}

const placesOf = ({ root, start, shape }) => indicesOf(start, shape, root.shape);
const boxIn = (view, corner, shape) => ({
  ...view,
  start: view.start.map((start, axis) => start + corner[axis]),
  shape,
});

/**
 * Runs a graph's operations one by one on plain arrays, and holds the runtime's results against that. Which tasks a
 * fault hits is not predictable, so it is told how each ended, and checks that the ending was allowed: nothing
 * succeeded on a poisoned value, and nothing else was given up without a reason. `isInjected(error)` says whether an
 * injected fault explains an error.
 */
export async function checkAgainstInterpreter(graph, player, isInjected = (_error) => false) {
  const { results, files } = player;
  const hasReplacedFile = graph.operations.some(({ type }) => type === "replace");
  const excuses = (error) => isInjected(error) || (hasReplacedFile && rootCauseOf(error).code === "FILE_INVALID");
  const saved = new Map(graph.operations.flatMap(({ root }) => (root?.isSavedOver ? [[root, root.values]] : [])));
  const values = graph.roots.map((root) => root.values.slice());
  const poisoned = graph.roots.map((root) => new Uint8Array(root.values.length));
  const load = (view) => Uint32Array.from(placesOf(view), (at) => values[view.root.index][at]);
  const store = (view, array) => placesOf(view).forEach((at, i) => (values[view.root.index][at] = array[i]));
  const isPoisoned = (view) => placesOf(view).some((at) => poisoned[view.root.index][at]);
  const mark = (view, flag) => placesOf(view).forEach((at) => (poisoned[view.root.index][at] = flag));
  const operations = graph.operations.flatMap((operation) => operation.children ?? [operation]);

  for (const [position, operation] of operations.entries()) {
    const where = `operation ${position} (${operation.definition?.name ?? operation.type})`;
    const result = await results.get(operation);
    if (result === undefined) continue;
    if (operation.type === "read" || operation.type === "save") {
      if (result.error)
        assert(isPoisoned(operation.view) || excuses(result.error), `${where}: ${result.error.message}`);
      else {
        assert(!isPoisoned(operation.view), `${where} returned a poisoned value`);
        if (operation.type === "save") saved.set(operation.root, load(operation.view));
        else assert.deepEqual([...result.values], [...load(operation.view)], `${where} returned wrong values`);
      }
      continue;
    }

    assert.notEqual(result.status, "pending", `${where} never settled`);
    const uses = usesOf(operation);
    const isGrouped = ({ access }) => access === "commute" || access === "accumulate";
    const isBlocked =
      uses.some((use) => use.access !== "write" && !isGrouped(use) && isPoisoned(use.view)) ||
      operation.after?.some((earlier) => results.get(earlier).status !== "done");
    if (result.status === "done") {
      assert(!isBlocked, `${where} ran on a poisoned value, or after a task that did not succeed`);
      assert(operation.k !== FAILING, `${where} should have failed`);
      run(operation, load, store);
      for (const { view, access } of uses) if (access === "write") mark(view, 0);
    } else {
      const error = await result.done.catch((thrown) => thrown);
      // The members of a group run in any order, so a later one may be what poisoned it.
      const isSharedFate = result.status === "skipped" && uses.some(isGrouped);
      assert(isBlocked || isSharedFate || operation.k === FAILING || excuses(error), `${where}: ${error.message}`);
      for (const { view, access } of uses) if (access !== "read") mark(view, 1);
    }
  }
  for (const [{ index }, expected] of saved)
    assert.deepEqual([...files.read(index)], [...expected], `file ${index} holds wrong values`);
  player.checkReusedArrays();
}

export const rootCauseOf = (error) => (error.code === "SKIPPED" || error.code === "POISONED" ? error.cause : error);

function usesOf({ type, definition, views, view, source, target, block }) {
  if (type === "kernel") {
    return Object.entries(views).map(([name, each]) => ({ view: each, access: definition.buffers[name].access }));
  }
  if (type !== "copy") return [{ view, access: "write" }];
  const access = volume(block.shape) === volume(target.shape) ? "write" : "readwrite";
  return [
    { view: source, access: "read" },
    { view: target, access },
  ];
}

function run(operation, load, store) {
  const { type, definition, views, source, target, block } = operation;
  if (type === "copy") return store(boxIn(target, block.to, block.shape), load(boxIn(source, block.from, block.shape)));
  if (type !== "kernel") return store(operation.view, operation.values);
  const arrays = Object.fromEntries(Object.entries(views).map(([name, view]) => [name, load(view)]));
  definition.cpu({ ...arrays, spare: arrays.z?.slice() }, { k: operation.k });
  for (const [name, view] of Object.entries(views))
    if (definition.buffers[name].access !== "read") store(view, arrays[name]);
}
