import { readdirSync, readFileSync } from "node:fs";

export interface PciCard {
  readonly address: string;
  readonly vendorId: number;
  readonly deviceId: number;
}

export type CardVendor = "nvidia" | "amd" | "intel";

export const CARD_VENDORS: Readonly<Record<number, CardVendor>> = { 0x10de: "nvidia", 0x1002: "amd", 0x8086: "intel" };

const PCI_DEVICES = "/sys/bus/pci/devices";
const DISPLAY_CLASS = 0x03;

function attribute(address: string, name: string): number {
  return Number(readFileSync(`${PCI_DEVICES}/${address}/${name}`, "utf8"));
}

/** The graphics cards that Linux sees, with or without a driver. Other systems give none. */
export function listPciCards(): PciCard[] {
  try {
    return readdirSync(PCI_DEVICES)
      .filter((address) => attribute(address, "class") >> 16 === DISPLAY_CLASS)
      .map((address) => ({ address, vendorId: attribute(address, "vendor"), deviceId: attribute(address, "device") }));
  } catch {
    return [];
  }
}

/** Whether there is a card of AMD's or Intel's. A server's display chip does not count. */
export function hasOtherVendor(cards: readonly PciCard[]): boolean {
  return cards.some(({ vendorId }) => (CARD_VENDORS[vendorId] ?? "nvidia") !== "nvidia");
}
