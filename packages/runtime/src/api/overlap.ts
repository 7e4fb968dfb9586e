import { bytesPerElement, overlaps } from "@millrace/base";
import { flatIndex } from "@millrace/memory";
import { loanOf, type Operand } from "@millrace/scheduler";

/** Whether two buffers have an element in common: as parts of one buffer, or by borrowing the same memory. */
export function shareMemory(a: Operand, b: Operand): boolean {
  const rootA = a.root ?? a;
  const rootB = b.root ?? b;
  if (rootA === rootB) return a === b || overlaps(a.box, b.box);
  return rootA.isBorrowed && rootB.isBorrowed && borrowSameMemory(a, b);
}

function borrowSameMemory(a: Operand, b: Operand): boolean {
  const [rootA, rootB] = [a.root ?? a, b.root ?? b];
  const [arrayA, arrayB] = [loanOf(a)?.array, loanOf(b)?.array];
  if (arrayA === undefined || arrayA.buffer !== arrayB?.buffer || a.bytes === 0 || b.bytes === 0) return false;
  const isSameLayout =
    arrayA.byteOffset === arrayB.byteOffset && a.type === b.type && String(rootA.shape) === String(rootB.shape);
  if (isSameLayout) return overlaps(a.box, b.box);
  const [spanA, spanB] = [byteSpanOf(a, arrayA), byteSpanOf(b, arrayB)];
  return spanA.begin < spanB.end && spanB.begin < spanA.end;
}

/** From its first byte to its last, with whatever lies between its rows. */
function byteSpanOf(operand: Operand, { byteOffset }: ArrayBufferView): { begin: number; end: number } {
  const { box, type, root = operand } = operand;
  const last = box.start.map((start, axis) => start + box.shape[axis] - 1);
  return {
    begin: byteOffset + flatIndex(box.start, root.shape) * bytesPerElement(type),
    end: byteOffset + (flatIndex(last, root.shape) + 1) * bytesPerElement(type),
  };
}
