import { bytesPerElement, volume } from "@millrace/base";
import { type Footprint, isSameShape, meet, runAt } from "@millrace/memory";
import { Alias, footprintsOf, loanOf, type Operand } from "@millrace/scheduler";

/** Whether two buffers have an element in common: as parts of one buffer, or by borrowing the same memory. */
export function shareMemory(a: Operand, b: Operand): boolean {
  const rootA = a.root ?? a;
  const rootB = b.root ?? b;
  if (rootA !== rootB) return rootA.isBorrowed && rootB.isBorrowed && borrowSameMemory(a, b);
  return a === b || (a instanceof Alias || b instanceof Alias ? someParts(a, b, meet) : a.meets(b));
}

function someParts(a: Operand, b: Operand, test: (ofA: Footprint, ofB: Footprint) => boolean): boolean {
  const partsOfB = footprintsOf(b);
  return footprintsOf(a).some((ofA) => partsOfB.some((ofB) => test(ofA, ofB)));
}

function borrowSameMemory(a: Operand, b: Operand): boolean {
  const [rootA, rootB] = [a.root ?? a, b.root ?? b];
  const [arrayA, arrayB] = [loanOf(a)?.array, loanOf(b)?.array];
  if (arrayA === undefined || arrayA.buffer !== arrayB?.buffer || a.bytes === 0 || b.bytes === 0) return false;
  const isSameLayout =
    arrayA.byteOffset === arrayB.byteOffset && a.type === b.type && isSameShape(rootA.shape, rootB.shape);
  if (isSameLayout) return someParts(a, b, meet);
  return someParts(a, b, (ofA, ofB) => {
    const [spanA, spanB] = [byteSpanOf(a, ofA, arrayA), byteSpanOf(b, ofB, arrayB)];
    return spanA.begin < spanB.end && spanB.begin < spanA.end;
  });
}

/** From its first byte to its last, with whatever lies between its rows. */
function byteSpanOf(
  { type }: Operand,
  part: Footprint,
  { byteOffset }: ArrayBufferView,
): { begin: number; end: number } {
  return {
    begin: byteOffset + runAt(part, 0).inRoot * bytesPerElement(type),
    end: byteOffset + (runAt(part, volume(part.shape) - 1).inRoot + 1) * bytesPerElement(type),
  };
}
