// Works out which adapters there are and how to open each. System calls go through `Platform`, which tests fake.
import {
  type AdapterInfo,
  type AdapterKind,
  type AdapterSelector,
  compareAdapters,
  type Environment,
} from "../../adapters/adapter-info.js";
import { isSameName, type ListedAdapter } from "./dawn.js";
import type { Direct3dCard } from "./direct3d.js";
import { CARD_VENDORS, type CardVendor, type PciCard } from "../../adapters/pci.js";
import { isOnlyCard, type VulkanDevice } from "./vulkan.js";

/** What WebGPU tells about an opened adapter. */
export interface Inspection extends Pick<AdapterInfo, "vendor" | "driver" | "limits" | "features"> {
  readonly name: string;
  readonly isFallback: boolean;
}

export interface Platform {
  listNames(): Promise<ListedAdapter[]>;
  /** Undefined if Vulkan cannot be called directly. */
  listVulkan(environment: Environment): VulkanDevice[] | undefined;
  listDirect3d(): Direct3dCard[];
  listPci(): PciCard[];
  /** Opens the adapter that the selector picks, and describes it. Undefined if none opens. */
  inspect(selector: AdapterSelector): Promise<Inspection | undefined>;
}

/** Something that was seen but is not among the adapters. */
export type Omission =
  | { readonly reason: "refused" | "shadowed" | "second-driver"; readonly name: string }
  | { readonly reason: "identical"; readonly name: string; readonly seen: number; readonly usable: number }
  | { readonly reason: "no-driver"; readonly card: PciCard; readonly vendor: CardVendor };

export interface Survey {
  readonly adapters: AdapterInfo[];
  readonly omissions: Omission[];
  readonly askedVulkan: boolean;
}

type UnnumberedAdapter = Omit<AdapterInfo, "index">;

/** Best first. Windows may have Vulkan too, but Direct3D 12 is what every driver there offers. */
const BACKENDS = ["metal", "d3d12", "vulkan", "d3d11", "opengl", "opengles"];
const SOFTWARE_NAME = /llvmpipe|swiftshader|basic render/i;

/** One entry for each card, however many drivers offer it. */
function distinctCards(devices: readonly VulkanDevice[]): VulkanDevice[] {
  const identities = devices.map(({ pciAddress, name, uuid }) => pciAddress ?? `${name} ${uuid}`);
  return devices.filter((_, place) => identities.indexOf(identities[place]) === place);
}

/** Ways to make Mesa's device-select layer hide every other card. Older versions do not know the "!". */
function isolatingEnvironments(address: string): Environment[] {
  const tag = `pci-${address.replaceAll(/[:.]/g, "_")}`;
  return [{ DRI_PRIME: `${tag}!` }, { DRI_PRIME: tag, MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE: "1" }];
}

/**
 * Environments that each put one model first in Vulkan's list. Dawn opens the first adapter whose name contains the one
 * asked for, so "RTX 4070" can be opened only if it comes before "RTX 4070 Ti".
 */
function promotingEnvironments(models: readonly Pick<PciCard, "vendorId" | "deviceId">[]): Environment[] {
  const ids = new Set(models.map(({ vendorId, deviceId }) => `0x${vendorId.toString(16)}:0x${deviceId.toString(16)}`));
  return Array.from(ids, (id) => ({ VK_LOADER_DEVICE_SELECT: id }));
}

/** Macs have had GPUs of three vendors, and only AMD's are discrete. */
const KINDS_ON_MACS: Readonly<Record<string, AdapterKind>> = {
  apple: "integrated",
  intel: "integrated",
  amd: "discrete",
};

function kindOf({ name, isFallback, vendor }: Inspection, backend: string): AdapterKind {
  if (isFallback || SOFTWARE_NAME.test(name)) return "software";
  return ((backend === "metal" || vendor === "apple") && KINDS_ON_MACS[vendor]) || "unknown";
}

function describe(selector: AdapterSelector, inspection: Inspection, card?: Partial<VulkanDevice>): UnnumberedAdapter {
  const { vendor, driver, limits, features } = inspection;
  const { name, backend } = selector;
  const { kind = kindOf(inspection, backend), uuid, pciAddress, memoryBytes } = card ?? {};
  return {
    name,
    kind,
    api: "webgpu",
    backend,
    vendor,
    driver,
    uuid,
    pciAddress,
    memoryBytes,
    limits,
    features,
    selector,
  };
}

class Surveyor {
  readonly found: UnnumberedAdapter[] = [];
  readonly omissions: Omission[] = [];

  constructor(
    private readonly platform: Platform,
    private readonly backend: string,
  ) {}

  /** Adds the `count` adapters called `name`. `cards` is what Vulkan says of them, where it could be asked. */
  async add(name: string, count: number, cards: readonly VulkanDevice[]): Promise<void> {
    const selectors = count > 1 ? cards.flatMap((card) => this.isolate(card) ?? []) : [];
    const match = await this.firstMatch(name, selectors.length > 0 ? selectors : this.candidateSelectors(name, cards));
    if (typeof match === "string") {
      this.omissions.push({ reason: match, name });
      return;
    }
    for (const selector of selectors) {
      const card = cards.find(({ pciAddress }) => pciAddress === selector.soleAddress);
      this.found.push(describe(selector, match.inspection, card));
    }
    if (selectors.length === 0) {
      // If identical cards could not be isolated, it is unknown which of them opens, so no address is given.
      const card = count > 1 ? { ...cards[0], uuid: undefined, pciAddress: undefined } : cards[0];
      this.found.push(describe(match.selector, match.inspection, card));
    }
    const usable = Math.max(selectors.length, 1);
    if (usable < count) this.omissions.push({ reason: "identical", name, seen: count, usable });
  }

  /** A selector that hides every other card, if there is one that Vulkan confirms. */
  private isolate({ name, pciAddress }: VulkanDevice): AdapterSelector | undefined {
    if (!pciAddress) return undefined;
    const environment = isolatingEnvironments(pciAddress).find((candidate) =>
      isOnlyCard(this.platform.listVulkan(candidate), pciAddress),
    );
    return environment && { backend: this.backend, name, environment, soleAddress: pciAddress };
  }

  /**
   * The selectors to try for an adapter. They are made lazily, because the first, the name alone, nearly always works.
   */
  private *candidateSelectors(name: string, cards: readonly VulkanDevice[]): Iterable<AdapterSelector> {
    const { backend } = this;
    yield { backend, name, environment: {} };
    if (backend !== "vulkan") return;
    for (const environment of promotingEnvironments(cards.length > 0 ? cards : this.platform.listPci())) {
      yield { backend, name, environment };
    }
    yield* cards.flatMap((card) => this.isolate(card) ?? []);
  }

  /** The first of the selectors that opens an adapter of exactly this name, or the reason that none does. */
  private async firstMatch(
    name: string,
    candidates: Iterable<AdapterSelector>,
  ): Promise<{ selector: AdapterSelector; inspection: Inspection } | "refused" | "shadowed"> {
    for (const selector of candidates) {
      const inspection = await this.platform.inspect(selector);
      if (!inspection) return "refused";
      if (isSameName(inspection.name, name)) return { selector, inspection };
    }
    return "shadowed";
  }
}

/**
 * Whether the adapter's driver differs from that of its vendor's first adapter. It may then be the same card seen
 * twice, which cannot be checked without PCI addresses.
 */
function isSecondDriver(adapter: UnnumberedAdapter, all: readonly UnnumberedAdapter[]): boolean {
  if (adapter.backend !== "vulkan" || adapter.kind === "software") return false;
  const first = all.find(({ vendor, kind }) => vendor === adapter.vendor && kind !== "software");
  return first?.driver?.split(":")[0] !== adapter.driver?.split(":")[0];
}

/** Reports one card for each vendor that has a card on the PCI bus but no Vulkan device or adapter. */
function cardsWithoutDriver(
  platform: Platform,
  found: readonly UnnumberedAdapter[],
  seen: readonly VulkanDevice[],
): Omission[] {
  const served = new Set([...found.map(({ vendor }) => vendor), ...seen.map(({ vendorId }) => CARD_VENDORS[vendorId])]);
  return platform.listPci().flatMap((card) => {
    const vendor = CARD_VENDORS[card.vendorId];
    if (!vendor || served.has(vendor)) return [];
    served.add(vendor);
    return [{ reason: "no-driver", card, vendor }];
  });
}

/** Without Vulkan there are no addresses to sort by, so Dawn's order is kept. Windows can say more of each card. */
function withoutVulkan(found: readonly UnnumberedAdapter[], cards: readonly Direct3dCard[]): UnnumberedAdapter[] {
  return found.map((adapter, rank) => {
    const card = cards.find(({ name }) => isSameName(name, adapter.name));
    const kind = adapter.kind === "unknown" && card ? card.kind : adapter.kind;
    const selector = adapter.selector && { ...adapter.selector, rank };
    return { ...adapter, kind, memoryBytes: card?.memoryBytes, selector };
  });
}

/** The adapters of the best backend alone, since every other backend shows the same cards again. */
async function namesFromDawn(platform: Platform): Promise<{ backend: string; names: string[] }> {
  const listed = await platform.listNames();
  const backend = BACKENDS.find((best) => listed.some((adapter) => adapter.backend === best)) ?? "vulkan";
  return { backend, names: listed.filter((adapter) => adapter.backend === backend).map(({ name }) => name) };
}

export async function surveyAdapters(platform: Platform): Promise<Survey> {
  const vulkan = platform.listVulkan({});
  const cards = distinctCards(vulkan ?? []);
  const { backend, names } = vulkan
    ? { backend: "vulkan", names: cards.map(({ name }) => name) }
    : await namesFromDawn(platform);

  const surveyor = new Surveyor(platform, backend);
  for (const name of new Set(names)) {
    const count = names.filter((other) => other === name).length;
    await surveyor.add(
      name,
      count,
      cards.filter((card) => card.name === name),
    );
  }

  const { omissions } = surveyor;
  const direct3dCards = backend.startsWith("d3d") ? platform.listDirect3d() : [];
  const found = backend === "vulkan" ? surveyor.found : withoutVulkan(surveyor.found, direct3dCards);
  const possibleDuplicates = vulkan ? [] : found.filter((adapter) => isSecondDriver(adapter, found));
  for (const { name } of possibleDuplicates) omissions.push({ reason: "second-driver", name });
  omissions.push(...cardsWithoutDriver(platform, found, cards));
  const adapters = found
    .filter((adapter) => !possibleDuplicates.includes(adapter))
    .toSorted(compareAdapters)
    .map((adapter, index) => ({ index, ...adapter }));
  return { adapters, omissions, askedVulkan: vulkan !== undefined };
}
