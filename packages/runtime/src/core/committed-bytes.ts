import type { Datum } from "@millrace/memory";
import type { Core } from "./core.js";
import { DORMANT } from "./task.js";

/**
 * The host memory that a new buffer cannot have: what pending tasks use there or have yet to produce, and what could be
 * neither dropped nor spilled. Were the tasks' results left out, a producer could leave them no room to run.
 */
export function committedBytes({ graph, residency: { host, transfers, eviction } }: Core): number {
  const needed = new Set<Datum | undefined>();
  let bytes = 0;
  let largestFetch = 0;
  for (const { state, work, data } of graph.tasks.toArray()) {
    let fetch = 0;
    for (const operand of state === DORMANT ? [] : data) {
      needed.add(operand.home);
      if (!work.kernel) needed.add(operand);
      else if (operand.replicas.some(Boolean) || operand.home?.validIn(host)) needed.add(operand);
      else if ((transfers.hostSideSource(operand)?.region.store.kind ?? "fill") !== "fill") fetch += operand.bytes;
      else if (!needed.has(operand)) {
        needed.add(operand);
        bytes += operand.bytes;
      }
    }
    largestFetch = Math.max(largestFetch, fetch);
  }
  for (const replica of host.replicas) {
    const canLeave = eviction.diskHasRoom(replica.size) || eviction.isClean(replica);
    if (needed.has(replica.datum) || !canLeave) bytes += replica.size;
  }
  return bytes + largestFetch;
}
