import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { inject, it } from "vitest";

const ptxas = inject("ptxas");

/** `it`, for a test that needs the assembler. */
export const itWithPtxas = it.skipIf(!ptxas);

/** Assembles kernels for an H100, as one module, and gives the stack frame of each. It rejects for a warning too. */
export async function assemble(kernels: readonly string[]) {
  const header = kernels[0].slice(0, kernels[0].indexOf(".visible"));
  const entries = kernels.map((ptx, index) => ptx.slice(header.length).replace(/\.entry \w+/, `.entry kernel${index}`));
  const folder = await mkdtemp(join(tmpdir(), "millrace-ptxas-"));
  try {
    await writeFile(join(folder, "kernels.ptx"), header + entries.join(""));
    const args = ["-arch=sm_90a", "--verbose", "--warning-as-error", "kernels.ptx"];
    const { stderr } = await promisify(execFile)(ptxas!, args, { cwd: folder });
    // The assembler only mentions it when it makes asynchronous instructions wait for each other.
    if (stderr.includes("Performance Loss")) throw new Error(stderr);
    const reports = stderr.split("Compiling entry function ");
    return kernels.map((_, index) => {
      const report = reports.find((text) => text.startsWith(`'kernel${index}'`))!;

      return { stackBytes: Number(/(\d+) bytes stack frame/.exec(report)![1]) };
    });
  } finally {
    await rm(folder, { recursive: true });
  }
}
