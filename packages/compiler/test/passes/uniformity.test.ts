import { describe, expect, test } from "vitest";
import { describeGpu } from "../../../../test/support/gpu.js";
import { checkUniformity } from "../../src/passes/uniformity.js";
import { dawn } from "../oracle/runners/compare.js";
import { kernelOf } from "./shader.js";

const WAIT = "workgroupBarrier();";
const SUM = "y[local] = subgroupAdd(1.0);";

const declarations = `
  fn pick(a: u32) -> u32 { if (a > 3u) { return 1u; } return 2u; }
  fn mark(p: ptr<function, u32>, a: u32) { if (params.n > 0u) { *p = 1u; if (a > 0u) { return; } y[0] = 1.0; } }`;

const UNIFORM = {
  "a parameter, a length or the workgroup's id": `if (params.n + arrayLength(&y) > group.x) { ${WAIT} }`,
  "a read-only buffer": `if (x[group.x] > 0.0) { ${WAIT} }`,
  "a branch that has ended": `if (local > 0u) { y[local] = 1.0; } ${WAIT}`,
  "a loop that has ended": `for (var i = local; i < 9u; i++) { if (y[i] > 0.0) { break; } } ${WAIT}`,
  "a call that has returned": `words[0] = pick(local); ${WAIT}`,
  "a return that all take": `if (group.x > 1u) { return; } ${WAIT}`,
  "a variable that was overwritten": `var v = local; words[0] = v; v = params.n; if (v > 0u) { ${WAIT} }`,
  "a variable that varies only later": `var v = params.n; if (v > 0u) { ${WAIT} } v = local; words[0] = v;`,
  "a variable set before a return that some take": `var v = 0u; mark(&v, local); if (v > 0u) { ${WAIT} }`,
  "a loop that never repeats": `loop { ${WAIT} if (local > 0u) { break; } break; }`,
  workgroupUniformLoad: `flag = local; if (workgroupUniformLoad(&flag) > 0u) { ${WAIT} }`,
  "workgroupUniformLoad of an atomic": `if (workgroupUniformLoad(&count) > 0u) { ${WAIT} }`,
  "a local array": `var a = array(1u, 2u); a[params.n] = 0u; if (a[group.x] > 0u) { ${WAIT} }`,
  "a local array that was overwritten": `var a = array(local, 2u); words[0] = a[params.n]; a = array(1u, 2u);
    if (a[group.x] > 0u) { ${WAIT} }`,
  "a local array that is declared anew": `for (var i = 0u; i < params.n; i++) { var a: array<u32, 500>;
    if (a[i] > 0u) { ${WAIT} } a[i] = local; words[0] = a[group.x]; }`,
  "the subgroup's id": `if (subgroup == 0u) { ${SUM} }`,
  "a reduction": `if (subgroupMax(local) > 40u) { ${SUM} }`,
  "a vote": `if (subgroupAny(local > 40u) && subgroupBallot(local > 3u).x > 0u) { ${SUM} }`,
  "a broadcast": `if (subgroupBroadcast(local, 1) + subgroupBroadcastFirst(local) > 0u) { ${SUM} }`,
};

const DIVERGENT = {
  "the invocation's id": `if (id.x > 0u) {\n${WAIT} }`,
  "a writable buffer": `if (y[0] > 0.0) {\n${WAIT} }`,
  "workgroup memory": `if (flag > 0u) {\n${WAIT} }`,
  "an atomic": `if (atomicLoad(&count) > 0u) {\n${WAIT} }`,
  "an index that varies": `if (x[local] > 0.0) {\n${WAIT} }`,
  "a return that some take": `if (local > 0u) { return; }\n${WAIT}`,
  "a later break": `loop {\n${WAIT} if (local > 0u) { break; } }`,
  "a continue": `for (var i = 0; i < 2; i++) { if (local > 0u) { continue; }\n${WAIT} }`,
  "a variable set in a branch": `var v = 0u; if (local > 0u) { v = 1u; } if (v > 0u) {\n${WAIT} }`,
  "a variable from the round before": `var v = 0u; for (var i = 0; i < 2; i++) { if (v > 0u) {\n${WAIT} } v = local; }`,
  "a count of rounds": `var v = 0u; while (v < local) { v++; } if (v > 0u) {\n${WAIT} }`,
  "a result chosen by returns": `if (pick(local) > 1u) {\n${WAIT} }`,
  "a local array": `var a = array(1u, 2u); a[local] = 0u; a[0] = 1u; if (a[1] > 0u) {\n${WAIT} }`,
  "the subgroup's id, for a barrier": `if (subgroup == 0u) {\n${WAIT} }`,
  "a reduction, for a barrier": `if (subgroupMax(local) > 40u) {\n${WAIT} }`,
  "the lane": `if (lane == 0u) {\n${SUM} }`,
  "a scan": `if (subgroupInclusiveAdd(1u) > 3u) {\n${SUM} }`,
  "a shuffle from many lanes": `if (subgroupShuffleXor(local, 1u) > 3u) {\n${SUM} }`,
};

describe("control flow stays uniform with", () => {
  test.each(Object.entries(UNIFORM))("%s", (_name, body) => {
    for (const size of ["64", "8, 4, 2"]) {
      expect(() => checkUniformity(kernelOf(body, { declarations, size }).lower())).not.toThrow();
    }
  });
});

describe("the error names the line that not all reach because of", () => {
  test.each(Object.entries(DIVERGENT))("%s", (_name, body) => {
    expect(() => checkUniformity(kernelOf(body, { declarations }).lower())).toThrow(
      expect.objectContaining({ line: 2, message: expect.stringContaining("must be in uniform control flow") }),
    );
  });
});

test("a diagnostic filter frees subgroup operations, but not barriers", () => {
  const directives = "diagnostic(off, subgroup_uniformity);";
  const check = (call: string) => checkUniformity(kernelOf(`if (lane == 0u) { ${call} }`, { directives }).lower());
  expect(() => check(SUM)).not.toThrow();
  expect(() => check(WAIT)).toThrow("A barrier must be");
});

describeGpu("Dawn", () => {
  test("refuses whatever we refuse", async () => {
    for (const [name, body] of Object.entries(DIVERGENT)) {
      const { source } = kernelOf(body, { declarations });
      if (dawn!.takes(source)) expect((await dawn!.refusal(source))?.message, name).toMatch(/uniform control flow/);
    }
  });
});
