export * from "./box.js";
export * from "./byte-size.js";
export * from "./elements.js";
export * from "./errors.js";
export type { ArrayFile } from "./files/array-file.js";
export type { SpaceStats } from "./space-stats.js";
