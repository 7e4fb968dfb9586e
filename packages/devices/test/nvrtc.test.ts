import { describe, expect, test } from "vitest";
import { compileCudaSource } from "../src/cuda/nvrtc.js";

function problemOf(...parameters) {
  try {
    return void compileCudaSource(...parameters);
  } catch (error) {
    return error;
  }
}

const absence = problemOf("__global__ void empty() {}", "empty", 80);

test.runIf(absence)("without NVRTC, the error says how to get it, and how to do without", () => {
  expect(absence).toMatchObject({
    code: "SHADER_INVALID",
    message: expect.stringMatching(/`source` needs NVRTC.*CUDA_HOME.*`ptx` needs nothing/),
  });
});

describe.skipIf(absence)("NVRTC", () => {
  test.each([
    ['extern "C" __global__ void set(float *x) { *x = 1; }', "set", "set"],
    ["__global__ void set(float *x) { *x = 1; }", "set", "_Z3setPf"],
    ["template <class T> __global__ void set(T *x) { *x = 1; }", "set<int>", "_Z3setIiEvPT_"],
  ])("finds the entry of %s", (source, name, lowered) => {
    const { ptx, entry } = compileCudaSource(source, name, 80);
    expect(entry).toBe(lowered);
    expect(ptx).toContain(`.entry ${lowered}(`);
  });

  test("compiles for the newest architecture that it knows, if the card is newer", () => {
    expect(compileCudaSource("__global__ void empty() {}", "empty", 85).ptx).toContain(".target sm_80");
  });

  test("gives the compiler's log for a mistake or a missing entry", () => {
    expect(problemOf("\n__global__ void set() { y = 1; }", "set", 80).message).toMatch(/source\(2\).*"y" is undefined/);
    expect(problemOf("__global__ void set() {}", "other", 80).message).toContain('"other" is undefined');
  });
});
