// Asks Windows for what WebGPU does not report: a card's kind and the size of its memory.
import type { AdapterKind } from "../../adapters/adapter-info.js";
import { type Koffi, loadKoffi } from "../../native.js";

export interface Direct3dCard {
  readonly name: string;
  readonly kind: AdapterKind;
  readonly memoryBytes?: number;
}

// Values, 64-bit layouts and places in tables of methods, from dxgi.h and d3d12.h.
const FACTORY_INTERFACE = "770aae78-f26f-4dba-a829-253c83d1b387";
const DEVICE_INTERFACE = "189819f1-1db6-4b57-be54-1821339b85f7";
const METHOD = { enumAdapters1: 12, getDesc1: 10, checkFeatureSupport: 13 };
const DESCRIPTION = { nameBytes: 256, dedicatedVideo: 272, dedicatedSystem: 280, shared: 288, flags: 304, bytes: 312 };
const ARCHITECTURE = { feature: 1, isUnified: 8, bytes: 16 };
const SOFTWARE_FLAG = 2;
const FEATURE_LEVEL_11 = 0xb000;
const POINTER_BYTES = 8;

/** A GUID as it lies in memory, where its first three groups are little-endian. */
function guid(text: string): Buffer {
  const groups = text.split("-").map((group) => Buffer.from(group, "hex"));
  return Buffer.concat(groups.map((group, at) => (at < 3 ? group.toReversed() : group)));
}

/**
 * Reads a DXGI_ADAPTER_DESC1. `isUnified` is whether the card shares the host's memory, if Direct3D 12 says. Dedicated
 * memory would not tell, because firmware may set gigabytes aside for an integrated GPU.
 */
export function describeCard(description: Buffer, isUnified: boolean | undefined): Direct3dCard {
  const [name] = description.toString("utf16le", 0, DESCRIPTION.nameBytes).split("\0");
  const [video, system, shared] = [DESCRIPTION.dedicatedVideo, DESCRIPTION.dedicatedSystem, DESCRIPTION.shared].map(
    (offset) => Number(description.readBigUInt64LE(offset)),
  );
  const isSoftware = (description.readUInt32LE(DESCRIPTION.flags) & SOFTWARE_FLAG) !== 0;
  if (isSoftware || isUnified) {
    return { name, kind: isSoftware ? "software" : "integrated", memoryBytes: video + system + shared || undefined };
  }
  return { name, kind: isUnified === undefined ? "unknown" : "discrete", memoryBytes: video || undefined };
}

function enumerate(koffi: Koffi): Direct3dCard[] {
  const createFactory = koffi.load("dxgi.dll").func("int CreateDXGIFactory1(void *, void *)");
  const createDevice = koffi.load("d3d12.dll").func("int D3D12CreateDevice(void *, int, void *, void *)");

  /** Calls a method of a COM object, which begins with the address of its table of methods. True if it succeeds. */
  function call(object: bigint, method: number, ...args: (number | ArrayBufferView)[]): boolean {
    const address: unknown = koffi.decode(koffi.decode(object, "void *"), method * POINTER_BYTES, "void *");
    const types = args.map((arg) => (typeof arg === "number" ? "uint32_t" : "void *"));
    return koffi.call(address, koffi.proto("int", ["void *", ...types]), object, ...args) >= 0;
  }

  function isUnified(adapter: bigint): boolean | undefined {
    const device = new BigUint64Array(1);
    if (createDevice(adapter, FEATURE_LEVEL_11, guid(DEVICE_INTERFACE), device) < 0) return undefined;
    const answer = Buffer.alloc(ARCHITECTURE.bytes);
    const isAnswered = call(device[0], METHOD.checkFeatureSupport, ARCHITECTURE.feature, answer, answer.length);
    return isAnswered ? answer.readUInt32LE(ARCHITECTURE.isUnified) !== 0 : undefined;
  }

  const [factory, adapter] = [new BigUint64Array(1), new BigUint64Array(1)];
  if (createFactory(guid(FACTORY_INTERFACE), factory) < 0) return [];
  const cards: Direct3dCard[] = [];
  for (let index = 0; call(factory[0], METHOD.enumAdapters1, index, adapter); index++) {
    const description = Buffer.alloc(DESCRIPTION.bytes);
    if (call(adapter[0], METHOD.getDesc1, description)) cards.push(describeCard(description, isUnified(adapter[0])));
  }
  return cards;
}

/** None without Windows, koffi or Direct3D 12. It releases nothing, so it is for a process that is about to end. */
export function listDirect3dCards(): Direct3dCard[] {
  const koffi = process.platform === "win32" ? loadKoffi() : undefined;
  try {
    return koffi ? enumerate(koffi) : [];
  } catch {
    return [];
  }
}
