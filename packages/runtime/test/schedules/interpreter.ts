import assert from "node:assert/strict";
import { FAILING } from "./kernels.js";
import { boxIn, volume } from "./views.js";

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
  const load = (view) => Uint32Array.from(view.places, (at) => values[view.root.index][at] ?? 0);
  const store = (view, array) => view.places.forEach((at, i) => (values[view.root.index][at] = array[i]));
  const isPoisoned = (view) => view.places.some((at) => poisoned[view.root.index][at]);
  const mayBePoisoned = (view) => view.needs.some((at) => poisoned[view.root.index][at]);
  const mark = (view, flag) => view.places.forEach((at) => (poisoned[view.root.index][at] = flag));
  const operations = graph.operations.flatMap((operation) => operation.children ?? [operation]);

  for (const [position, operation] of operations.entries()) {
    const where = `operation ${position} (${operation.definition?.name ?? operation.type})`;
    const result = await results.get(operation);
    if (result === undefined) continue;
    if (operation.type === "read" || operation.type === "save") {
      if (result.error)
        assert(mayBePoisoned(operation.view) || excuses(result.error), `${where}: ${result.error.message}`);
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
    const isBlockedBy = (hasPoison) =>
      uses.some((use) => use.access !== "write" && !isGrouped(use) && hasPoison(use.view)) ||
      operation.after?.some((earlier) => results.get(earlier).status !== "done");
    if (result.status === "done") {
      assert(!isBlockedBy(isPoisoned), `${where} ran on a poisoned value, or after a task that did not succeed`);
      assert(operation.k !== FAILING, `${where} should have failed`);
      run(operation, load, store);
      for (const { view, access } of uses) if (access === "write") mark(view, 0);
    } else {
      const error = await result.done.catch((thrown) => thrown);
      // The members of a group run in any order, so a later one may be what poisoned it.
      const isSharedFate = result.status === "skipped" && uses.some(isGrouped);
      assert(
        isBlockedBy(mayBePoisoned) || isSharedFate || operation.k === FAILING || excuses(error),
        `${where}: ${error.message}`,
      );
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
