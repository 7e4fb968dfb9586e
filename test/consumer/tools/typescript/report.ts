import { createRuntime, defineKernel } from "millrace";

/** Prints what the body of each module made of [1, 2], or why it failed. */
export async function report(workerImports: string[] = []): Promise<void> {
  const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false, workerImports });
  const results: Record<string, unknown> = {};
  for (const name of ["erasable.ts", "erasable.js", "full.ts"]) {
    const y = runtime.buffer({ data: new Float32Array([1, 2]) });
    const cpu = { module: new URL(name, import.meta.url) };
    runtime.submit(defineKernel({ name: "module", buffers: { y: { access: "readwrite", type: "f32" } }, cpu }), { y });
    results[name] = await runtime.read(y).then(Array.from, (error: Error) => error.message);
  }
  await runtime.close();
  process.stdout.write(`\ntypescript: ${JSON.stringify(results)}\n`);
}
