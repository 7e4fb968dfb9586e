// Joins what CUDA and WebGPU found into one list, in which every card stands once.
import type { CardDescription } from "../cuda/driver.js";
import { isSameName } from "../webgpu/adapters/dawn.js";
import { explainWebGpu, type WebGpuReport } from "../webgpu/adapters/problems.js";
import type { Omission } from "../webgpu/adapters/survey.js";
import { type AdapterInfo, type AdapterList, compareAdapters } from "./adapter-info.js";
import { cudaAdapter, type CudaCards, cudaCardsOf, type CudaReport } from "./cuda-cards.js";
import { CARD_VENDORS, hasOtherVendor, type PciCard } from "./pci.js";
import type { ProbeOutcome } from "./run-probe.js";

export interface Findings {
  readonly cuda: ProbeOutcome<CudaReport>;
  readonly webGpu: ProbeOutcome<WebGpuReport>;
  readonly pci: readonly PciCard[];
  /** The value of CUDA_VISIBLE_DEVICES. */
  readonly visibleDevices?: string;
}

function surveyOf(outcome: ProbeOutcome<WebGpuReport>): { adapters: AdapterInfo[]; omissions: Omission[] } {
  return "report" in outcome && "survey" in outcome.report ? outcome.report.survey : { adapters: [], omissions: [] };
}

export function webGpuAdapters(outcome: ProbeOutcome<WebGpuReport>): AdapterList<AdapterInfo> {
  return { adapters: surveyOf(outcome).adapters, problems: explainWebGpu(outcome) };
}

function isNvidia({ vendor }: AdapterInfo): boolean {
  return vendor === "nvidia";
}

/** An adapter has no address on Windows, or when it is any one of several identical cards. Then its name must do. */
function mayBe(adapter: AdapterInfo, card: CardDescription): boolean {
  if (adapter.uuid === card.uuid) return true;
  return adapter.pciAddress ? adapter.pciAddress === card.pciAddress : isSameName(adapter.name, card.name);
}

/** The adapter that is certain to open this very card. A MIG instance has none: WebGPU would open its whole card. */
function twinOf(card: CardDescription, { webGpu }: Findings): AdapterInfo | undefined {
  const { adapters, omissions } = surveyOf(webGpu);
  const twin = adapters.find((adapter) => mayBe(adapter, card));
  if (!twin || card.uuid.startsWith("MIG-")) return undefined;
  const isAnyOfSeveral = omissions.some((omission) => omission.reason === "identical" && omission.name === twin.name);
  return twin.pciAddress || !isAnyOfSeveral ? twin : undefined;
}

/**
 * Reads CUDA_VISIBLE_DEVICES where the driver cannot be asked to. Its entries are ordinals, taken here to be in order of
 * PCI address, or the beginnings of UUIDs. It ends at the first that names no card.
 */
function namedIn(visibleDevices: string, adapters: readonly AdapterInfo[]): AdapterInfo[] {
  const named: AdapterInfo[] = [];
  for (const entry of visibleDevices.split(",").map((text) => text.trim())) {
    const adapter = /^\d+$/.test(entry)
      ? adapters[Number(entry)]
      : adapters.find(({ uuid }) => uuid?.startsWith(entry));
    if (!entry || !adapter) break;
    named.push(adapter);
  }
  return named;
}

/** The adapters that neither are, nor might be, a card that CUDA opens or that CUDA_VISIBLE_DEVICES hides. */
function leftToWebGpu({ visible, usable }: CudaCards, { webGpu, visibleDevices }: Findings): AdapterInfo[] {
  const { adapters } = surveyOf(webGpu);
  return adapters.filter((adapter) => {
    if (usable.some((card) => mayBe(adapter, card))) return false;
    if (!isNvidia(adapter) || visible?.some((card) => mayBe(adapter, card))) return true;
    if (visibleDevices === undefined) return adapter.pciAddress !== undefined || usable.length === 0;
    return !visible && namedIn(visibleDevices, adapters.filter(isNvidia)).includes(adapter);
  });
}

function isAboutNvidia(omission: Omission, cards: readonly CardDescription[]): boolean {
  if (omission.reason === "no-driver") return omission.vendor === "nvidia";
  return /nvidia/i.test(omission.name) || cards.some(({ name }) => isSameName(name, omission.name));
}

/** Once CUDA has dealt with every NVIDIA card, what WebGPU lacks matters only to the cards of other vendors. */
function webGpuProblems({ visible, usable }: CudaCards, { webGpu, pci, visibleDevices }: Findings): string[] {
  const isSettled = visible?.length === usable.length && (usable.length > 0 || visibleDevices !== undefined);
  if (!isSettled || "failure" in webGpu) return explainWebGpu(webGpu);
  const hasOtherCard =
    hasOtherVendor(pci) ||
    surveyOf(webGpu).adapters.some((adapter) => !isNvidia(adapter) && adapter.kind !== "software");
  return hasOtherCard ? explainWebGpu(webGpu, (omission) => !isAboutNvidia(omission, usable)) : [];
}

/** Under "cuda" the list has only CUDA's cards, with the indices that they have under "auto". */
export function mergeFindings(findings: Findings, api: "auto" | "cuda"): AdapterList<AdapterInfo> {
  const cuda = cudaCardsOf(findings.cuda, findings.visibleDevices);
  // A card is sorted by what WebGPU knows of it, so that its index is the same through either API.
  const entries = [
    ...cuda.usable.map((card) => {
      const twin = twinOf(card, findings);
      const adapter = cudaAdapter(card, cuda, twin);
      return { adapter, sortedAs: twin ?? adapter };
    }),
    ...leftToWebGpu(cuda, findings).map((adapter) => ({ adapter, sortedAs: adapter })),
  ];
  const adapters = entries
    .toSorted((a, b) => compareAdapters(a.sortedAs, b.sortedAs))
    .map(({ adapter }, index) => Object.assign({ index }, adapter, { index }));
  if (api === "cuda") return { adapters: adapters.filter(({ card }) => card), problems: [...cuda.problems] };

  const mayHaveNvidiaCard =
    "failure" in findings.cuda ||
    Boolean(cuda.visible?.length) ||
    findings.pci.some(({ vendorId }) => CARD_VENDORS[vendorId] === "nvidia") ||
    surveyOf(findings.webGpu).adapters.some(isNvidia);
  return { adapters, problems: [...(mayHaveNvidiaCard ? cuda.problems : []), ...webGpuProblems(cuda, findings)] };
}

/** CUDA's cards, if they are all the NVIDIA cards that a runtime may use. Otherwise WebGPU has to be asked too. */
export function cudaAlone({
  cuda: outcome,
  pci,
  visibleDevices,
}: Omit<Findings, "webGpu">): AdapterList<AdapterInfo> | undefined {
  const cuda = cudaCardsOf(outcome, visibleDevices);
  const addresses = new Set(cuda.usable.map(({ pciAddress }) => pciAddress));
  const isMissed = ({ vendorId, address }: PciCard): boolean =>
    CARD_VENDORS[vendorId] === "nvidia" && !addresses.has(address);
  if (cuda.usable.length === 0 || cuda.problems.length > 0 || (visibleDevices === undefined && pci.some(isMissed)))
    return undefined;
  const adapters = cuda.usable.map((card) => cudaAdapter(card, cuda)).toSorted(compareAdapters);
  return { adapters: adapters.map((adapter, index) => Object.assign({ index }, adapter)), problems: [] };
}
