import { type AdapterList, listAdapters as discoverAdapters } from "@millrace/devices";

/**
 * The WebGPU adapters of this machine, hardware first, and the reasons why any others cannot be used.
 * The search runs once for the process and never rejects.
 */
export async function listAdapters(): Promise<AdapterList> {
  const { adapters, problems } = structuredClone(await discoverAdapters());
  return { adapters: adapters.map(({ selector: _selector, ...description }) => description), problems };
}
