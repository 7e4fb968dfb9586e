import type { Program } from "@millrace/scheduler";

/** Sets every word of a block. */
export const FILL_PROGRAM: Program = {
  id: -1,
  name: "fill",
  slots: [{ name: "words", type: "u32", use: "overwrite" }],
  params: [{ name: "value", type: "u32" }],
  gpu: { each: 0, wgsl: "words[i] = params.value;" },
};

/** Fails with `code` if any word of a block still holds `value`. */
export const FIND_PROGRAM: Program = {
  id: -2,
  name: "find",
  slots: [{ name: "words", type: "u32", use: "read" }],
  params: [
    { name: "value", type: "u32" },
    { name: "code", type: "u32" },
  ],
  gpu: { each: 0, wgsl: "if (words[i] == params.value) { fail(params.code); }", canFail: true },
};
