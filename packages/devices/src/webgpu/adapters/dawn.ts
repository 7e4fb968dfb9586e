import type { AdapterSelector } from "../../adapters/adapter-info.js";
import { withDriverEnvironment } from "./environment.js";

export interface OpenedAdapter {
  readonly gpu: GPU;
  readonly adapter: GPUAdapter;
}

export interface ListedAdapter {
  readonly backend: string;
  readonly name: string;
}

/** Validation and robustness stay on: without them a bug in a kernel becomes wrong data in another buffer. */
function togglesFor({ name }: AdapterSelector): string[] {
  const disabled = ["timestamp_quantization"];
  // SwiftShader takes seconds to compile its own zeroing of workgroup memory. Without it, Dawn adds a loop that does so.
  if (name.startsWith("SwiftShader")) disabled.push("use_vulkan_zero_initialize_workgroup_memory_extension");
  return ["enable-dawn-features=vulkan_enable_f16_on_nvidia", `disable-dawn-features=${disabled.join()}`];
}

/** Dawn crashes if an instance is collected while anything made from it lives, so each stays for the thread's life. */
const instances: GPU[] = [];

export type Dawn = typeof import("webgpu");

/**
 * Dawn is imported lazily, because its native binary fails to load on some systems and CPU-only use must still work.
 */
export function loadDawn(): Promise<Dawn> {
  return import("webgpu");
}

function createInstance(dawn: Dawn, flags: string[]): GPU {
  const gpu = dawn.create(flags);
  instances.push(gpu);
  return gpu;
}

export function parseAdapterNames(message: string): ListedAdapter[] {
  return Array.from(message.matchAll(/^ \* backend: '(.*?)', name: '(.*)'$/gm), ([, backend, name]) => ({
    backend,
    name,
  }));
}

/** Dawn has no call that lists adapters, but its error for a name that matches none lists them all, discrete ones first. */
export async function listAdapterNames(dawn: Dawn): Promise<ListedAdapter[]> {
  try {
    await withDriverEnvironment({}, () =>
      createInstance(dawn, ["adapter=NO-MATCH"]).requestAdapter({ powerPreference: "high-performance" }),
    );
    return [];
  } catch (error) {
    return parseAdapterNames(String(error));
  }
}

/** `GPUAdapterInfo.device` is the adapter's name in lower case, with dashes for all but letters and digits. */
export function isSameName(name: string, other: string): boolean {
  const [first, second] = [name, other].map((text) => text.toLowerCase().replaceAll(/[^a-z0-9]/g, ""));
  return first === second;
}

/** Opens the adapter that Dawn picks for the selector. It may be another whose name contains the one asked for. */
export async function requestAdapter(dawn: Dawn, selector: AdapterSelector): Promise<OpenedAdapter | undefined> {
  const flags = [`backend=${selector.backend}`, `adapter=${selector.name}`, ...togglesFor(selector)];
  // Dawn enumerates the adapters before `requestAdapter` returns, so the variables need not stay set for the `await`.
  const [gpu, request] = withDriverEnvironment(selector.environment, () => {
    const instance = createInstance(dawn, flags);
    return [instance, instance.requestAdapter()] as const;
  });
  const adapter = await request.catch(() => null);
  return adapter ? { gpu, adapter } : undefined;
}
