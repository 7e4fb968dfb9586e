import { type DataHandle, Replica, type Residency } from "@millrace/memory";
import type { Graph } from "../graph/graph.js";
import { DORMANT } from "../graph/task-state.js";

/**
 * The bytes of the program's memory that a new buffer cannot have: what pending tasks use there or have yet to produce,
 * and what can be neither dropped nor spilled. Results that do not exist yet count too, because otherwise a loop that
 * creates buffers could leave its own tasks no room to run.
 */
export function committedBytes(graph: Graph, { programHost: { memory }, sources, eviction }: Residency): number {
  const needed = new Set<DataHandle | undefined>();
  let bytes = 0;
  let largestFetch = 0;
  for (const { state, work, operands } of graph.tasks.toArray()) {
    let fetch = 0;
    for (const operand of state === DORMANT ? [] : operands) {
      needed.add(operand.backing);
      if (!work.kernel) needed.add(operand);
      else if (operand.replicas.some(Boolean) || operand.backing?.validIn(memory)) needed.add(operand);
      else if ((sources.nearest(operand, memory, true)?.region.store.kind ?? "fill") !== "fill") fetch += operand.bytes;
      else if (!needed.has(operand)) {
        needed.add(operand);
        bytes += operand.bytes;
      }
    }
    largestFetch = Math.max(largestFetch, fetch);
  }
  for (const replica of Replica.allIn(memory)) {
    const canLeave = eviction.canSpill(memory, replica.size) || eviction.isClean(replica);
    if (needed.has(replica.handle) || !canLeave) bytes += replica.size;
  }
  return bytes + largestFetch;
}
