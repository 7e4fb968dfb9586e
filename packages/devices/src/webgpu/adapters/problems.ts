// Says why an adapter is missing, and what to do about it.
import type { CardVendor } from "../../adapters/pci.js";
import type { ProbeOutcome } from "../../adapters/run-probe.js";
import { explainLoadError } from "./load-problem.js";
import type { Omission, Survey } from "./survey.js";

export type WebGpuReport = { readonly survey: Survey; readonly koffiProblem?: string } | { readonly loadError: string };

export interface SurveyContext {
  readonly platform: NodeJS.Platform;
  /** What Dawn and the drivers printed during the survey. */
  readonly driverOutput: string;
  readonly koffiProblem?: string;
  /** The variable that limits which Vulkan drivers load, if one is set. */
  readonly driverOverride?: string;
}

const SOFTWARE_FIX = "For a software adapter, use a recent lavapipe (conda-forge's mesa-lavapipe) or SwiftShader.";
const MESA_FIX = "Install Mesa's Vulkan drivers (Debian and Ubuntu: mesa-vulkan-drivers) and allow access to /dev/dri.";
const DRIVER_FIXES: Readonly<Record<CardVendor, string>> = {
  nvidia:
    "Install NVIDIA's driver with its graphics libraries, and libegl1; " +
    "start a container with NVIDIA_DRIVER_CAPABILITIES=all.",
  amd: MESA_FIX,
  intel: MESA_FIX,
};

function explainProbeFailure(failure: string): string {
  return (
    `The search for WebGPU adapters ${failure}. ` +
    "Update the graphics driver, or on Linux name a working one in VK_DRIVER_FILES."
  );
}

/** Dawn prints why it turns a driver down, but not which one. */
function refusalReasons(driverOutput: string): string[] {
  const matches = driverOutput.matchAll(/^Warning: (.*?)\.?\r?\n(?: - .*\r?\n)*? - While initializing adapter/gm);
  return [...new Set(Array.from(matches, ([, reason]) => reason))];
}

function explainRefusal(subject: string, fix: string, driverOutput: string): string {
  const reasons = refusalReasons(driverOutput).join("; ");
  return `WebGPU refused ${subject}${reasons ? ` (${reasons})` : ""}. ${fix}`;
}

function selectionFix({ platform, koffiProblem }: SurveyContext): string {
  if (platform !== "linux") return "Only on Linux can a card be selected by its PCI address.";
  const layer = "Mesa's device-select layer (Debian and Ubuntu: mesa-vulkan-drivers; it works with any driver)";
  return koffiProblem
    ? `Selecting by PCI address needs the optional package koffi (${koffiProblem}) and ${layer}.`
    : `Selecting by PCI address needs ${layer}.`;
}

function explainOmission(omission: Omission, context: SurveyContext): string {
  switch (omission.reason) {
    case "refused": {
      const fix = omission.name.startsWith("llvmpipe")
        ? `This lavapipe is too old, as Debian 12's is. ${SOFTWARE_FIX}`
        : "Update its driver.";
      return explainRefusal(`the driver of "${omission.name}"`, fix, context.driverOutput);
    }
    case "shadowed":
      return `"${omission.name}" is left out: asking for it opens an adapter whose name contains its own. ${selectionFix(context)}`;
    case "identical":
      return `${omission.seen} adapters are called "${omission.name}", and only ${omission.usable} can be used, because WebGPU selects by name. ${selectionFix(context)}`;
    case "second-driver":
      return `"${omission.name}" is left out: it may be a listed card seen through a second driver. Install the optional package koffi, which can tell, or name one driver in VK_DRIVER_FILES.`;
    case "no-driver":
      return `The ${omission.vendor.toUpperCase()} card at ${omission.card.address} has no working Vulkan driver. ${DRIVER_FIXES[omission.vendor]}${overrideNote(context)}`;
  }
}

function overrideNote({ driverOverride }: SurveyContext): string {
  return driverOverride ? ` ${driverOverride} is set, so only the drivers it names are tried.` : "";
}

function explainNoAdapters(context: SurveyContext): string {
  if (context.platform === "darwin") return "Metal offers no GPU, as in some virtual machines.";
  if (context.platform !== "linux") return "No GPU was found. Install or update the graphics driver.";
  return `No Vulkan driver found a device. Install the Vulkan driver for your GPU. ${SOFTWARE_FIX}${overrideNote(context)}`;
}

export function explainSurvey({ adapters, omissions, askedVulkan }: Survey, context: SurveyContext): string[] {
  const { driverOutput } = context;
  // Elsewhere Dawn also complains of Vulkan, which is not needed there.
  const reliesOnDawnsVulkan = context.platform === "linux" && !askedVulkan;
  if (adapters.length === 0 && reliesOnDawnsVulkan && /Couldn't load Vulkan|libvulkan\.so/.test(driverOutput)) {
    return ["The Vulkan loader, libvulkan.so.1, is missing. Install it (Debian and Ubuntu: libvulkan1)."];
  }
  const problems = omissions.map((omission) => explainOmission(omission, context));
  if (reliesOnDawnsVulkan && refusalReasons(driverOutput).length > 0) {
    const fix = `Update the driver; Debian 12's lavapipe, for one, is too old. ${SOFTWARE_FIX}`;
    problems.push(explainRefusal("a driver", fix, driverOutput));
  }
  return adapters.length === 0 && problems.length === 0 ? [explainNoAdapters(context)] : problems;
}

/** All that went wrong in the search, but for the omissions that do not matter. */
export function explainWebGpu(
  outcome: ProbeOutcome<WebGpuReport>,
  matters: (omission: Omission) => boolean = () => true,
): string[] {
  if ("failure" in outcome) return [explainProbeFailure(outcome.failure)];
  const { report, driverOutput } = outcome;
  if ("loadError" in report) return [explainLoadError(report.loadError, process)];
  const { survey, koffiProblem } = report;
  const driverOverride = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].find((name) => process.env[name]);
  const context = { platform: process.platform, driverOutput, koffiProblem, driverOverride };
  return explainSurvey({ ...survey, omissions: survey.omissions.filter(matters) }, context);
}
