export type { AdapterDescription, AdapterInfo, AdapterKind, AdapterList } from "./adapters/adapter-info.js";
export { listAdapters } from "./adapters/list-adapters.js";
