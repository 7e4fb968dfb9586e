export { type Access, accessOf, type AccessOptions } from "./access.js";
export { Agent, type AgentOptions } from "./agent/agent.js";
export type { AgentHardware, LeaseSettings } from "./agent/lease.js";
export { type AgentStatus, listAgents, stateOf } from "./control/roll-call.js";
export { Cluster } from "./driver/cluster.js";
export { type LocalCluster, startLocalCluster } from "./local/local-cluster.js";
