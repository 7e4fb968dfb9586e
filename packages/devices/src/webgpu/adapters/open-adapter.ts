import { messageOf, MillraceError } from "@millrace/base";
import type { AdapterInfo } from "../../adapters/adapter-info.js";
import { isSameName, loadDawn, type OpenedAdapter, requestAdapter } from "./dawn.js";
import { withoutNativeWarnings } from "./mute.js";
import { isOnlyCard, listVulkanDevices } from "./vulkan.js";

/**
 * Opens exactly the adapter that discovery described, or fails with `NO_DEVICE`. Call it on the thread that will use
 * the adapter, started with `env: SHARE_ENV`, while no other thread opens or closes one.
 */
export async function openAdapter({ index, name, selector }: AdapterInfo): Promise<OpenedAdapter> {
  function refusal(reason: string): MillraceError {
    return new MillraceError("NO_DEVICE", `Cannot open adapter ${index} (${name}): ${reason}.`);
  }

  if (!selector) throw refusal("WebGPU does not offer it");
  const dawn = await loadDawn().catch((error: unknown) => {
    throw refusal(`the WebGPU binary did not load (${messageOf(error)})`);
  });
  const opened = await withoutNativeWarnings(() => requestAdapter(dawn, selector));
  if (!opened) throw refusal("its driver no longer offers it");
  const { device } = opened.adapter.info;
  if (!isSameName(device, name)) throw refusal(`the driver opened "${device}" in its place`);

  // Dawn cannot tell identical cards apart, and a driver that ignores DRI_PRIME silently opens the default card. So
  // Vulkan is asked whether the environment really leaves only the wanted card.
  const { soleAddress, environment } = selector;
  if (soleAddress && !isOnlyCard(listVulkanDevices(environment, "release"), soleAddress)) {
    throw refusal(
      `the card at ${soleAddress} could not be told from its twins. ` +
        "Create the runtime on the main thread, or in a worker started with SHARE_ENV",
    );
  }
  return opened;
}
