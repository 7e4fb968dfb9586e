import { createRequire } from "node:module";
import { messageOf } from "@millrace/base";

export type Koffi = typeof import("koffi");

let attempt: { koffi?: Koffi; problem?: string } | undefined;

/** Native calls run on a stack of koffi's. NVIDIA's compilers recurse deeply, and expect what Linux gives a thread. */
const STACK_BYTES = 8 * 2 ** 20;

function withLargeStack(koffi: Koffi): Koffi {
  try {
    koffi.config({ sync_stack_size: STACK_BYTES });
  } catch {
    // The program has already used koffi on this thread, which fixes the size.
  }
  return koffi;
}

function attemptLoad(): NonNullable<typeof attempt> {
  if (process.env.MILLRACE_NO_KOFFI) return { problem: "MILLRACE_NO_KOFFI is set" };
  try {
    return { koffi: withLargeStack(createRequire(import.meta.url)("koffi") as Koffi) };
  } catch (error) {
    return { problem: messageOf(error).split("\n")[0] };
  }
}

/** The optional foreign-function library koffi, or undefined if it is disabled or does not load. */
export function loadKoffi(): Koffi | undefined {
  return (attempt ??= attemptLoad()).koffi;
}

/** Why `loadKoffi` returns undefined, if it does. */
export function koffiProblem(): string | undefined {
  return (attempt ??= attemptLoad()).problem;
}
