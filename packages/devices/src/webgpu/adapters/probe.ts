// The entry point of the short-lived process that looks for WebGPU's adapters.
import { koffiProblem } from "../../native.js";
import { type Dawn, listAdapterNames, loadDawn, requestAdapter } from "./dawn.js";
import { listDirect3dCards } from "./direct3d.js";
import { listPciCards } from "../../adapters/pci.js";
import { sendReport } from "../../adapters/probe-protocol.js";
import type { WebGpuReport } from "./problems.js";
import { type Inspection, surveyAdapters } from "./survey.js";
import { listVulkanDevices } from "./vulkan.js";

function inspectionOf({ info, limits, features }: GPUAdapter): Inspection {
  const numbers: Record<string, number> = {};
  // The limits are accessors on a prototype, which only `for…in` visits.
  for (const name in limits) {
    const value: unknown = Reflect.get(limits, name);
    if (typeof value === "number") numbers[name] = value;
  }
  return {
    name: info.device,
    isFallback: info.isFallbackAdapter,
    vendor: info.vendor,
    driver: info.description || undefined,
    limits: numbers,
    features: [...features].toSorted(),
  };
}

async function probe(dawn: Dawn): Promise<WebGpuReport> {
  const survey = await surveyAdapters({
    listNames: () => listAdapterNames(dawn),
    listVulkan: (environment) => listVulkanDevices(environment, "keep"),
    listDirect3d: listDirect3dCards,
    listPci: listPciCards,
    async inspect(selector) {
      const opened = await requestAdapter(dawn, selector);
      return opened && inspectionOf(opened.adapter);
    },
  });
  return { survey, koffiProblem: koffiProblem() };
}

sendReport(await loadDawn().then(probe, (error: unknown) => ({ loadError: String(error) })));
