import { checkKeys } from "@millrace/base";
import { type AdapterList, listAdapters as discoverAdapters, gpuApiOf } from "@millrace/devices";
import type { RuntimeOptions } from "./types/runtime.js";

/**
 * The adapters that a runtime with this `gpuApi` can open, hardware first, and the reasons why any others cannot be
 * used. The search runs once for the process, and rejects only for a bad option.
 */
export async function listAdapters(options: Pick<RuntimeOptions, "gpuApi"> = {}): Promise<AdapterList> {
  checkKeys(options, ["gpuApi"], "the options of listAdapters");
  const { adapters, problems } = structuredClone(await discoverAdapters(gpuApiOf(options.gpuApi)));
  return { adapters: adapters.map(({ selector: _selector, card: _card, ...description }) => description), problems };
}
