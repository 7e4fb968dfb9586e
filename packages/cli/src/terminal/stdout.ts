import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { loadKoffi } from "@millrace/devices/early";

const [STDOUT, STDERR] = [1, 2];
const RETRY_MS = 1;

export const stdoutIsTerminal = isatty(STDOUT);
export const stdoutColumns = (stdoutIsTerminal && process.stdout.columns) || Infinity;

/** A Windows console reads bytes in its own code page. Node's stream gives it UTF-16, before the call returns. */
const writeToConsole =
  process.platform === "win32" && stdoutIsTerminal ? process.stdout.write.bind(process.stdout) : undefined;

/** Where the real standard output is; undefined once its reader has gone, as after `| head`. */
let descriptor: number | undefined = STDOUT;

/**
 * Keeps standard output for `print`. From here on, whatever else is written to it goes to standard error: `console.log`
 * in a kernel, and, where koffi loads, what a driver writes straight to the descriptor.
 */
export function reserveStdout(): void {
  process.stdout.write = ((...chunk: Parameters<typeof process.stderr.write>) =>
    process.stderr.write(...chunk)) as typeof process.stdout.write;
  const libc = process.platform === "win32" ? undefined : loadKoffi()?.load(null);
  const copy: number = libc?.func("int dup(int)")(STDOUT) ?? -1;
  if (copy < 0) return;
  libc?.func("int dup2(int, int)")(STDERR, STDOUT);
  descriptor = copy;
}

/** Writes lines to standard output, all of them before it returns. */
export function print(text: string): void {
  if (writeToConsole) return void writeToConsole(`${text}\n`);
  const bytes = Buffer.from(`${text}\n`);
  for (let written = 0; descriptor !== undefined && written < bytes.length;) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      // Windows has a second name for a pipe that has lost its reader.
      if (code === "EPIPE" || code === "EOF") descriptor = undefined;
      else if (code === "EAGAIN") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
      else throw error;
    }
  }
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, undefined, 2));
}
