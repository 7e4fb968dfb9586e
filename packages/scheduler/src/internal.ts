// For Millrace's own command and benchmarks. The published package does not expose this module.
export { fitsType, formatBytes, fromHalfBits, parseByteSize } from "@millrace/memory";
export { compileExpression, type Evaluator } from "./kernel/expression.js";
export { suggest } from "./suggest.js";
export {
  type ArrayFile,
  bytesPerElement,
  ELEMENT_TYPES,
  messageOf,
  openArrayFile,
  toHalfBits,
  volume,
} from "@millrace/memory";
export { ARRAY_TYPES, type Box, fitTest, misfit, overlaps, wholeBox } from "@millrace/memory";
export { checkUnchanged, DraftFolder, type FileStamp } from "@millrace/memory";
export { loadKoffi, usableCores } from "@millrace/devices";
export { destroyGpu } from "./api/runtime.js";
export { abandonGpusAtExit } from "@millrace/devices";
