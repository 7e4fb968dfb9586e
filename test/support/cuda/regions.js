// The memory that the model knows: allocations on a card, pinned allocations on the host, and registered ranges.
// A region's `address` is what the driver's caller sees, and `real` is where its bytes lie in this process.
import koffi from "koffi";

const libc = koffi.load(process.platform === "win32" ? "msvcrt.dll" : null);
export const memcpy = libc.func("void memcpy(uintptr_t, uintptr_t, size_t)");

const ALIGNMENT = 256;
/** Repeated, it is a NaN as any float, and huge as any integer. */
const GARBAGE = 0xfff5_fff5;
/** Card addresses lie above every real one, far apart, and are never used twice, so that a stray access hits nothing. */
const FIRST_CARD_ADDRESS = 2 ** 49;
const GAP = 2 ** 24;

export function addressOf(memory) {
  return Number(koffi.address(new Uint8Array(memory, 0, Math.min(1, memory.byteLength))));
}

function garbage(bytes) {
  const memory = new ArrayBuffer(Math.ceil(bytes / 4) * 4 + ALIGNMENT);
  new Uint32Array(memory).fill(GARBAGE);
  const real = Math.ceil(addressOf(memory) / ALIGNMENT) * ALIGNMENT;
  const offset = real - addressOf(memory);
  return { real, data: new Uint8Array(memory, offset, bytes), view: new DataView(memory, offset, bytes) };
}

const POPULATE_WRITE = 23;
const pages = process.platform === "linux" && {
  bytes: libc.func("int getpagesize()")(),
  advise: libc.func("int madvise(uintptr_t, size_t, int)"),
  findResident: libc.func("int mincore(uintptr_t, size_t, void *)"),
};

/** Brings in the whole pages of a range, as pinning does. Returns a test of whether any has been given back since. */
function watchPages(address, bytes) {
  if (!pages) return undefined;
  const first = Math.ceil(address / pages.bytes) * pages.bytes;
  const count = Math.floor((address + bytes - first) / pages.bytes);
  if (count < 1 || pages.advise(first, count * pages.bytes, POPULATE_WRITE) !== 0) return undefined;
  return () => {
    const states = new Uint8Array(count);
    return pages.findResident(first, count * pages.bytes, states) !== 0 || states.some((state) => !(state & 1));
  };
}

export class Regions {
  /** In order of address. */
  all = [];
  #nextCardAddress = FIRST_CARD_ADDRESS;

  allocateOnCard(context, bytes) {
    const address = this.#nextCardAddress;
    this.#nextCardAddress += (Math.ceil(bytes / GAP) + 1) * GAP + ALIGNMENT;
    return this.#add({ kind: "card", context, address, bytes, ...garbage(bytes) });
  }

  allocateOnHost(context, bytes) {
    const memory = garbage(bytes);
    return this.#add({ kind: "pinned", context, address: memory.real, bytes, ...memory });
  }

  register(context, address, bytes) {
    const hasLostPages = watchPages(address, bytes);
    return this.#add({ kind: "registered", context, address, real: address, bytes, hasLostPages });
  }

  remove(region) {
    this.all.splice(this.all.indexOf(region), 1);
  }

  /** The region that holds the address. */
  at(address) {
    const region = this.all[this.#countUpTo(address) - 1];
    return region && address < region.address + region.bytes ? region : undefined;
  }

  overlaps(address, bytes) {
    const region = this.all[this.#countUpTo(address + bytes - 1) - 1];
    return region !== undefined && address < region.address + region.bytes;
  }

  bytesIn(isCounted) {
    return this.all.reduce((sum, region) => sum + (isCounted(region) ? region.bytes : 0), 0);
  }

  /** `lastUses` has the last operation of each stream that uses it. `history` is for finding races. */
  #add(region) {
    this.all.splice(this.#countUpTo(region.address), 0, { ...region, lastUses: new Map(), history: [] });
    return region.address;
  }

  #countUpTo(address) {
    let [low, high] = [0, this.all.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.all[middle].address <= address) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
