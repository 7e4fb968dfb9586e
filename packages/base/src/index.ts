export { type BoxEntry, BoxIndex } from "./box-index.js";
export {
  type Box,
  contains,
  isContiguous,
  overlaps,
  type Shape,
  subtract,
  tileGrid,
  tileShapeAt,
  volume,
  wholeBox,
} from "./box.js";
export { type ByteSize, formatBytes, parseByteSize } from "./byte-size.js";
export {
  checkInteger,
  checkIntegers,
  checkKeys,
  checkOneOf,
  checkOptional,
  checkTimeout,
  invalid,
  isRecord,
  show,
} from "./checks.js";
export { ChurnMap, ChurnSet } from "./churn.js";
export { copyBoxOf } from "./copy-box.js";
export {
  ARRAY_TYPES,
  type ArrayOf,
  bytesOf,
  bytesPerElement,
  ELEMENT_TYPES,
  type ElementArrays,
  type ElementType,
  elementTypeOf,
  isArrayOf,
  isPacked,
  fillPattern,
  fitsType,
  fromHalfBits,
  rangeOf,
  toHalfBits,
} from "./elements.js";
export { type ErrorCode, messageOf, MillraceError } from "./errors.js";
export { compileExpression, type Evaluator, substituteNames } from "./expression.js";
export { OPENING_LENGTH, wrongFormat } from "./format-names.js";
export { getOrInsert } from "./get-or-insert.js";
export { Heap } from "./heap.js";
export { Queue } from "./queue.js";
export { serialName } from "./serial-name.js";
export { alternatives, suggest } from "./suggest.js";
export { failureReason, kernelFrames } from "./task-errors.js";
export { WGSL_KEYWORDS, WGSL_RESERVED_WORDS } from "./wgsl-words.js";
