export { Datum, DEAD, READ, Replica, WRITE } from "./datum.js";
export { DiskPool } from "./pools/disk-pool.js";
export { GpuPool } from "./pools/gpu-pool.js";
export { HostPool } from "./pools/host-pool.js";
export type { Pool } from "./pools/pool.js";
export {
  type Arena,
  type ArrayStore,
  type FileStore,
  type FillStore,
  flatIndex,
  type GpuStore,
  type MemoryStore,
  newArena,
  type Region,
  shifted,
  type Store,
  wholeRegion,
} from "./region.js";
export { byteOffsetIn, release, reserve, reserveResident } from "./reservation.js";
export { type Attempt, hasValue, isPending, Residency, WAIT } from "./residency.js";
export type { SpaceStats } from "./space-stats.js";
export { Space } from "./space.js";
export { type Place, placeOf, type Transfer, within } from "./transfers.js";
export { assignHome, assignOrigin, commit, poison, supersede } from "./versions.js";
export type { EvictionOrder } from "./victims.js";
