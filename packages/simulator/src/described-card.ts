import { CUDA_LINK_SPEED, CUDA_TRAITS, cudaRefusal } from "@millrace/devices";
import { GpuPool, type Space, type Transfer } from "@millrace/memory";
import type { Job } from "@millrace/scheduler";
import type { GpuSurroundings } from "./described-gpu.js";
import { type FullGpu, msToMove } from "./machine-description.js";
import { Resource } from "./timeline.js";
import { VirtualExecutor, type VirtualSpec } from "./virtual-executor.js";
import { describedLabel, UNLIMITED } from "./virtual-machine.js";

/** A GPU of a machine description whose `api` is CUDA. Its uploads, kernels and downloads each have a queue of their own. */
export function describedCard(
  localId: string,
  description: FullGpu,
  { topology, host, spaces, timeline }: GpuSurroundings,
  runMs: (job: Job) => number,
): VirtualExecutor {
  const { name, memory: budget, launchMs, uploadGBps, downloadGBps, memoryGBps } = description;
  const [uploads, downloads] = [new Resource(), new Resource()];

  function start(transfer: Transfer): void {
    const isUpload = transfer.target.space === space;
    const isFill = transfer.source.region.store.kind === "fill";
    const [queue, rate] = isUpload ? [uploads, isFill ? memoryGBps : uploadGBps] : [downloads, downloadGBps];
    const startedAt = Math.max(timeline.now, queue.freeAt);
    const copiedAt = queue.use(startedAt, msToMove(transfer.bytes, rate));
    timeline.at(startedAt, () =>
      timeline.at(isFill ? copiedAt : host.feedGpu(transfer, rate), () => {
        transfer.finish(undefined, startedAt, timeline.now);
        if (isUpload) executor.noteArrival();
      }),
    );
  }

  const label = describedLabel(host.identify(localId), description);
  const memory = { id: label.id, model: name, pool: new GpuPool(UNLIMITED, () => {}), budget };
  const space: Space = topology.addDeviceMemory(memory, spaces, {
    nominal: CUDA_LINK_SPEED,
    start: host.onCommand(start),
  });
  const spec: VirtualSpec = {
    label,
    space,
    traits: { ...CUDA_TRAITS, launchMs: launchMs + host.roundTripMs },
    refusal: (program, operands) => cudaRefusal(label, program, operands),
    runMs,
  };
  const executor = new VirtualExecutor(spec, timeline);
  return executor;
}
