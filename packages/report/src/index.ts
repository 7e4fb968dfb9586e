export type { DeviceProfile, IdleProfile, KernelProfile, Limit, LinkProfile, Profile } from "./profile-types.js";
export { record } from "./recording.js";
export type { Recording, RecordOptions, RecordSource, ReportOptions } from "./recording.js";
