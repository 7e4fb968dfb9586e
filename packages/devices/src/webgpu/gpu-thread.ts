import { messageOf } from "@millrace/base";
import { clockSince } from "../clock.js";
import { Copier } from "../copy/copier.js";
import { Doorbell } from "../doorbell.js";
import { ThreadConnection } from "../gpu/connection.js";
import type { Command } from "../gpu/protocol.js";
import type { ThreadSetup } from "../gpu/thread-client.js";
import { MAY_SPIN, nextMessage, runThread } from "../gpu/thread-life.js";
import { openAdapter } from "./adapters/open-adapter.js";
import { Blocks } from "./blocks.js";
import { GpuTransfers } from "./gpu-transfers.js";
import { Launcher } from "./launcher.js";
import { OpenGpu } from "./open-gpu.js";
import type { WebGpuThreadOptions } from "./open-thread.js";
import { pacedImmediate } from "./paced-polling.js";
import { Recorder } from "./recorder.js";
import { requestDevice } from "./request-device.js";
import type { Capabilities } from "./traits.js";

/** How long the idle thread spins for the next command, since waking it costs more than a tiny kernel. */
const IDLE_SPIN_MS = MAY_SPIN ? 0.2 : 0;

const setup = await nextMessage<ThreadSetup & WebGpuThreadOptions>();
const connection = new ThreadConnection(setup.connections[0], setup.doorbell);
const doorbell = new Doorbell(setup.ownDoorbell);

async function openDevice(): Promise<GPUDevice> {
  return requestDevice((await openAdapter(setup.adapter)).adapter);
}

function serve(device: GPUDevice, stop: () => void): void {
  const gpu = new OpenGpu(device, clockSince(setup.epoch), connection.reply);
  const blocks = new Blocks(gpu);
  const recorder = new Recorder(gpu);
  const transfers = new GpuTransfers(gpu, blocks, recorder, new Copier(setup.copier));
  const launcher = new Launcher(gpu, blocks, recorder, transfers, setup.check);
  let isClosing = false;
  Object.assign(globalThis, { setImmediate: pacedImmediate(gpu.now, gpu) });
  void device.lost.then(({ message }) => gpu.lose(message));
  process.on("uncaughtException", (error) => gpu.lose(messageOf(error)));

  /** Destroying the device unmaps its buffers, so it waits until no thread is copying to them. */
  async function close(): Promise<void> {
    isClosing = true;
    gpu.lose("it was closed");
    transfers.discardAllPrefetched();
    await gpu.drained();
    device.destroy();
    await device.lost;
    stop();
  }

  function execute(command: Command): void {
    if (isClosing) return;
    switch (command.type) {
      case "launch":
        return launcher.start(command);
      case "upload":
      case "download":
        return transfers.start(command);
      case "program":
        return void launcher.define(command.program);
      case "forget-program":
        return launcher.forget(command.id);
      case "arena":
        return void transfers.arenas.set(command.arena.id, command.arena.buffer);
      case "forget-arena":
        return void transfers.arenas.delete(command.id);
      case "destroy-block":
        transfers.discardPrefetched(command.id);
        recorder.forgetBindGroups();
        return blocks.destroy(command.id);
      case "trim":
        transfers.trim();
        // Destroyed memory returns to the system only after a submission.
        gpu.submit();
        return gpu.track(device.queue.onSubmittedWorkDone());
      case "close":
        return void close();
    }
  }

  /** True if there were any commands. */
  function executeAll(): boolean {
    let count = 0;
    for (let command; (command = connection.receive()); count++) execute(command);
    return count > 0;
  }

  function listen(): void {
    doorbell.listen(listen);
    executeAll();
  }

  listen();
  gpu.onIdle = () => {
    const deadline = gpu.now() + IDLE_SPIN_MS;
    doorbell.silence();
    // The next encoder is prepared only if no command is waiting.
    while (!executeAll() && gpu.now() < deadline) recorder.prepare();
    listen();
  };
}

await runThread(setup, async (stop): Promise<Capabilities> => {
  const device = await openDevice();
  serve(device, stop);
  const maxBufferBytes = Math.min(device.limits.maxBufferSize, device.limits.maxStorageBufferBindingSize);
  return {
    maxBufferBytes: Math.floor(maxBufferBytes / 4) * 4,
    workgroupBytes: device.limits.maxComputeWorkgroupStorageSize,
    workgroupThreads: device.limits.maxComputeInvocationsPerWorkgroup,
    maxBindings: device.limits.maxStorageBuffersPerShaderStage,
    hasF16: device.features.has("shader-f16"),
  };
});
