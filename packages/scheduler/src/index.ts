export { MillraceError } from "@millrace/memory";
export type { ArrayOf, ByteSize, ElementType, ErrorCode, Shape, SpaceStats } from "@millrace/memory";
export type * from "./types/buffer.js";
export type * from "./types/events.js";
export type * from "./types/kernel.js";
export type * from "./types/policy.js";
export type * from "./types/runtime.js";
export type * from "./types/stats.js";
