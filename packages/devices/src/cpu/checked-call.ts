import { bytesOf } from "@millrace/base";
import type { ProgramSlot } from "@millrace/scheduler";
import type { Arrays } from "./load-body.js";
import { JobFailure } from "./thrown.js";

function checkFailure(message: string): JobFailure {
  return new JobFailure({ code: "CHECK_FAILED", message });
}

/** The elements, out of `candidates` if given, whose bytes all equal `mark`. */
function stillMarked(bytes: Uint8Array, elementBytes: number, mark: number, candidates?: number[]): number[] {
  const isMarked = (element: number): boolean => {
    for (let at = element * elementBytes; at < (element + 1) * elementBytes; at++) if (bytes[at] !== mark) return false;
    return true;
  };
  if (candidates) return candidates.filter(isMarked);
  const marked: number[] = [];
  for (let element = 0; element < bytes.length / elementBytes; element++) if (isMarked(element)) marked.push(element);
  return marked;
}

/**
 * Calls a body in checking mode. It gets copies of its `read` buffers, so that writes to them are detected, and its
 * `write` buffers are filled with a marker byte, so that unwritten elements are. An element that still holds the marker
 * could be a real result, so the body is then run again with another marker.
 */
export async function checkedCall(
  slots: readonly ProgramSlot[],
  arrays: Arrays,
  call: (arrays: Arrays) => unknown,
): Promise<unknown> {
  const namesOf = (use: ProgramSlot["use"]): string[] =>
    slots.filter((slot) => slot.use === use).map(({ name }) => name);
  const copies = Object.fromEntries(namesOf("read").map((name) => [name, arrays[name].slice()]));
  const before = namesOf("update").map((name) => ({ name, bytes: bytesOf(arrays[name]).slice() }));
  const unwritten = new Map<string, number[] | undefined>(namesOf("overwrite").map((name) => [name, undefined]));

  for (const mark of [0xa5, 0x5b]) {
    for (const { name, bytes } of before) bytesOf(arrays[name]).set(bytes);
    for (const name of unwritten.keys()) bytesOf(arrays[name]).fill(mark);
    const returned = await call({ ...arrays, ...copies });
    for (const [name, copy] of Object.entries(copies)) {
      const original = bytesOf(arrays[name]);
      const changed = bytesOf(copy).findIndex((byte, at) => byte !== original[at]);
      if (changed < 0) continue;
      const element = Math.floor(changed / copy.BYTES_PER_ELEMENT);
      throw checkFailure(`it wrote to element ${element} of "${name}", which it declares as read`);
    }
    for (const [name, candidates] of unwritten) {
      unwritten.set(name, stillMarked(bytesOf(arrays[name]), arrays[name].BYTES_PER_ELEMENT, mark, candidates));
    }
    if ([...unwritten.values()].every((elements) => elements?.length === 0)) return returned;
  }
  for (const [name, elements = []] of unwritten) {
    if (elements.length === 0) continue;
    const count = `${elements.length} of ${arrays[name].length} elements`;
    throw checkFailure(
      `it left ${count} of "${name}" unwritten, from ${elements[0]}; declare it readwrite to keep them`,
    );
  }
  return undefined;
}
