// Everything exported here is public, and is kept in every later release.
export type {
  DeviceProfile,
  IdleProfile,
  KernelProfile,
  Limit,
  LinkProfile,
  Profile,
  Recording,
  RecordOptions,
  RecordSource,
  ReportOptions,
} from "@millrace/report";
export * from "@millrace/runtime";
export * from "@millrace/simulator";
export { record } from "./record.js";
