export type { Limit } from "./limit.js";
export type { DeviceProfile, KernelProfile, LinkProfile, Profile } from "./profile.js";
export { record } from "./recording.js";
export type { Recording, RecordOptions, RecordSource, ReportOptions } from "./recording.js";
