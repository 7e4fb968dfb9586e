// What the terminal and the report page both read from the error of a failed task.
import type { MillraceError } from "./errors.js";

/** A frame that names a place. Those of built-in functions, such as `at Array.forEach (<anonymous>)`, name none. */
const FRAME = /^at .*:\d+:\d+\)?$/;
/** Node's frames and Millrace's. They are known by their folders alone, because an agent may be installed anywhere. */
const FOREIGN_FRAME =
  /[ (]node:|\/node_modules\/piscina\/|\/(?:packages|dist)\/(?:base|devices|formats|kernels)\/dist\/|[ (]compiled-wgsl:/;
/** V8 calls a function without a name `eval` there, which would only mislead. */
const INLINE_PLACE = /eval \(inline-cpu-body:(\d+):\d+\)|inline-cpu-body:(\d+):\d+/;

/**
 * The stack frames in the user's own code, from where the kernel threw. An inline body has no file, so its frames name
 * the kernel, and the first of them is followed by the line of code.
 */
export function kernelFrames({ code, kernel, cause }: MillraceError): string[] {
  if (code !== "KERNEL_FAILED" || !(cause instanceof Error)) return [];
  const lines = String(cause.stack).split("\n");
  const frames = lines.map((line) => line.trim()).filter((line) => FRAME.test(line) && !FOREIGN_FRAME.test(line));
  const firstInline = frames.findIndex((frame) => INLINE_PLACE.test(frame));
  return frames.flatMap((frame, index) => [
    frame.replace(
      INLINE_PLACE,
      (_place, unnamed?: string, named?: string) =>
        `line ${unnamed ?? named} of the cpu function of kernel "${kernel}"`,
    ),
    ...(index === firstInline && "sourceLine" in cause ? [`  ${String(cause.sourceLine)}`] : []),
  ]);
}

/**
 * A failed task's message without the opening that names the task. When a value is lost through no task's fault, the
 * first task that needs it fails with the loss as this reason, and the others are skipped with the loss as their cause.
 */
export function failureReason(message: string): string {
  return message.replace(/^task .*? failed(?: on \S+)?: /s, "");
}
