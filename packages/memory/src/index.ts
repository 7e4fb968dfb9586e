export { type Attempt, isPending, WAIT } from "./attempt.js";
export { boundsOf, type Footprint, footprintIn, isSameFrame, isSameShape, meet, runAt } from "./footprint.js";
export { DataHandle, DEAD, READ, Replica, WRITE } from "./handle.js";
export { type HostSpec, LinkGraph } from "./link-graph.js";
export {
  type Endpoint,
  endpointOf,
  type Link,
  type LinkSpeed,
  reshaped,
  tileIn,
  type Transfer,
  within,
} from "./link.js";
export { DiskPool } from "./pools/disk-pool.js";
export { gpuBlockSize, GpuPool } from "./pools/gpu-pool.js";
export { HostPool, type Span } from "./pools/host-pool.js";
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
  type RemoteStore,
  shifted,
  type Store,
  wholeRegion,
} from "./region.js";
export { byteOffsetIn, release, reserve, reserveResident } from "./reservation.js";
export { Residency } from "./residency.js";
export { RouteSummaries } from "./route-summaries.js";
export type { SpaceStats } from "./space-stats.js";
export { DISK, HOST_MEMORY, Space, type SpaceSpec } from "./space.js";
export { type Host, hostOf, isNetwork, spacesOf, type Topology } from "./topology.js";
export { type TransferObserver, Transfers } from "./transfers.js";
export { assignBacking, assignOrigin, commit, poison, supersede } from "./versions.js";
export type { EvictionOrder } from "./victims.js";
