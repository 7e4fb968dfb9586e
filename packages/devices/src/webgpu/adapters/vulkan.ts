// Asks Vulkan for what WebGPU does not report: a card's PCI address, its kind and the size of its memory.
// Also keeps its drivers loaded, which Dawn does not.
import { type Koffi, loadKoffi } from "../../native.js";
import type { AdapterKind, Environment } from "../../adapters/adapter-info.js";
import { CARD_VENDORS } from "../../adapters/pci.js";
import { formatUuid } from "../../adapters/uuid.js";
import { withDriverEnvironment } from "./environment.js";

export interface VulkanDevice {
  readonly name: string;
  readonly kind: AdapterKind;
  readonly vendorId: number;
  readonly deviceId: number;
  readonly uuid: string;
  readonly pciAddress?: string;
  readonly memoryBytes?: number;
}

// Values and 64-bit layouts from vulkan_core.h. An extensible structure begins with `sType` and `pNext`.
const STRUCTURE = { application: 0, instance: 1, properties: 1000059001, identity: 1000071004, pciBus: 1000212000 };
const P_NEXT = 8;
const BODY = 16;
const APPLICATION = { apiVersion: 44 };
const INSTANCE = { application: 24 };
const PROPERTIES = { vendorId: BODY + 8, deviceId: BODY + 12, type: BODY + 16, name: BODY + 20 };
const MEMORY = { heapCount: 260, heaps: 264, heapStride: 16, heapFlags: 8 };
const VULKAN_1_1 = (1 << 22) | (1 << 12);
const DEVICE_LOCAL = 1;
const KINDS: Readonly<Record<number, AdapterKind>> = { 1: "integrated", 2: "discrete", 4: "software" };
/**
 * The size of every structure's buffer. It fits any structure used here, and is large enough that V8 allocates it
 * outside the heap, where its address does not change.
 */
const STRUCTURE_BYTES = 1024;
const MAX_DEVICES = 256;
const UNWRITTEN = 0xffffffff;

interface Loader {
  addressOf(structure: Buffer): bigint;
  createInstance(info: Buffer, allocator: null, instance: BigUint64Array): number;
  destroyInstance(instance: bigint, allocator: null): void;
  enumerateDevices(instance: bigint, count: Uint32Array, devices: BigUint64Array): number;
  getProperties(device: bigint, properties: Buffer): void;
  getMemory(device: bigint, memory: Buffer): void;
}

function bindLoader(koffi: Koffi): Loader | undefined {
  try {
    const library = koffi.load("libvulkan.so.1");
    return {
      addressOf: (bytes) => koffi.address(bytes),
      createInstance: library.func("int vkCreateInstance(void *, void *, void *)"),
      destroyInstance: library.func("void vkDestroyInstance(uint64_t, void *)"),
      enumerateDevices: library.func("int vkEnumeratePhysicalDevices(uint64_t, void *, void *)"),
      getProperties: library.func("void vkGetPhysicalDeviceProperties2(uint64_t, void *)"),
      getMemory: library.func("void vkGetPhysicalDeviceMemoryProperties(uint64_t, void *)"),
    };
  } catch {
    return undefined;
  }
}

/** Keeps alive the structures that only a native pointer refers to, which the garbage collector would free. */
const keptAlive = new Set<Buffer>();

function structure(type: number): Buffer {
  const bytes = Buffer.alloc(STRUCTURE_BYTES);
  bytes.writeUInt32LE(type);
  return bytes;
}

function setPointer(loader: Loader, from: Buffer, offset: number, to: Buffer): void {
  keptAlive.add(to);
  from.writeBigUInt64LE(loader.addressOf(to), offset);
}

function hex(value: number, digits: number): string {
  return value.toString(16).padStart(digits, "0");
}

function pciAddressIn(pciBus: Buffer): string | undefined {
  const [domain, bus, slot, pciFunction] = [0, 4, 8, 12].map((offset) => pciBus.readUInt32LE(BODY + offset));
  return domain === UNWRITTEN ? undefined : `${hex(domain, 4)}:${hex(bus, 2)}:${hex(slot, 2)}.${hex(pciFunction, 1)}`;
}

function largestLocalHeap(loader: Loader, device: bigint): number | undefined {
  const memory = Buffer.alloc(STRUCTURE_BYTES);
  loader.getMemory(device, memory);
  let largest = 0;
  for (let heap = 0; heap < memory.readUInt32LE(MEMORY.heapCount); heap++) {
    const at = MEMORY.heaps + heap * MEMORY.heapStride;
    const isLocal = memory.readUInt32LE(at + MEMORY.heapFlags) & DEVICE_LOCAL;
    if (isLocal) largest = Math.max(largest, Number(memory.readBigUInt64LE(at)));
  }
  return largest || undefined;
}

function describeDevice(loader: Loader, device: bigint): VulkanDevice {
  const properties = structure(STRUCTURE.properties);
  const identity = structure(STRUCTURE.identity);
  const pciBus = structure(STRUCTURE.pciBus);
  // A driver without the PCI extension leaves that structure untouched, which this marker detects.
  pciBus.writeUInt32LE(UNWRITTEN, BODY);
  setPointer(loader, properties, P_NEXT, identity);
  setPointer(loader, identity, P_NEXT, pciBus);
  loader.getProperties(device, properties);
  const kind = KINDS[properties.readUInt32LE(PROPERTIES.type)] ?? "unknown";
  const vendorId = properties.readUInt32LE(PROPERTIES.vendorId);
  return {
    name: properties.toString("utf8", PROPERTIES.name, properties.indexOf(0, PROPERTIES.name)),
    kind,
    vendorId,
    deviceId: properties.readUInt32LE(PROPERTIES.deviceId),
    uuid: (CARD_VENDORS[vendorId] === "nvidia" ? "GPU-" : "") + formatUuid(identity.subarray(BODY)),
    // Lavapipe claims an address of all zeros.
    pciAddress: kind === "software" ? undefined : pciAddressIn(pciBus),
    memoryBytes: largestLocalHeap(loader, device),
  };
}

function createInstance(loader: Loader): bigint | undefined {
  const application = structure(STRUCTURE.application);
  application.writeUInt32LE(VULKAN_1_1, APPLICATION.apiVersion);
  const info = structure(STRUCTURE.instance);
  setPointer(loader, info, INSTANCE.application, application);
  const instance = new BigUint64Array(1);
  return loader.createInstance(info, null, instance) === 0 ? instance[0] : undefined;
}

function enumerate(loader: Loader, release: boolean): VulkanDevice[] {
  const instance = createInstance(loader);
  if (instance === undefined) return [];
  try {
    const count = Uint32Array.of(MAX_DEVICES);
    const devices = new BigUint64Array(MAX_DEVICES);
    if (loader.enumerateDevices(instance, count, devices) < 0) return [];
    return Array.from(devices.subarray(0, count[0]), (device) => describeDevice(loader, device));
  } finally {
    if (release) loader.destroyInstance(instance, null);
  }
}

let loader: Loader | undefined;

/** Gives undefined if koffi or the loader is missing. */
function withLoader<T>(environment: Environment, work: (bound: Loader) => T): T | undefined {
  const koffi = process.platform === "linux" ? loadKoffi() : undefined;
  const bound = (loader ??= koffi && bindLoader(koffi));
  if (!bound) return undefined;
  try {
    return withDriverEnvironment(environment, () => work(bound));
  } finally {
    keptAlive.clear();
  }
}

/**
 * The devices that a new Vulkan instance sees under `environment`, or undefined if koffi or the loader is missing. A
 * process that is about to end can keep the instance, so that the drivers stay loaded and the next one opens faster.
 */
export function listVulkanDevices(environment: Environment, instance: "keep" | "release"): VulkanDevice[] | undefined {
  return withLoader(environment, (bound) => enumerate(bound, instance === "release"));
}

let lastingInstance: bigint | undefined;

/**
 * Leaves one instance open for the rest of the process. Vulkan unloads its drivers with its last instance, and some do not
 * bear being loaded again and again: NVIDIA's leaks memory and in the end fails to open, and SwiftShader leaks a file.
 */
export function keepDriversLoaded(): void {
  lastingInstance ??= withLoader({}, createInstance);
}

/** Whether `devices` is the card at `address` and nothing else. */
export function isOnlyCard(devices: readonly VulkanDevice[] | undefined, address: string): boolean {
  return devices !== undefined && devices.length > 0 && devices.every((device) => device.pciAddress === address);
}
