import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "@millrace/base";
import { clockSince } from "../clock.js";
import { Copier } from "../copy/copier.js";
import { Doorbell } from "../doorbell.js";
import { usableCores } from "../usable-cores.js";
import { openAdapter } from "./adapters/open-adapter.js";
import { Blocks } from "./blocks.js";
import { CommandChannel } from "../gpu/command-channel.js";
import { GpuTransfers } from "./gpu-transfers.js";
import { Launcher } from "./launcher.js";
import { OpenGpu } from "./open-gpu.js";
import { pacedImmediate } from "./paced-polling.js";
import {
  type Command,
  type GpuSetup,
  type Opened,
  type Reply,
  type SentCommand,
  unpackCommand,
} from "../gpu/protocol.js";
import { Recorder } from "./recorder.js";
import { requestDevice } from "./request-device.js";
import { ReplyChannel } from "../gpu/reply-channel.js";

/**
 * How long an idle thread spins for the next command, since waking it costs more than a tiny kernel. With few cores it
 * does not spin, because that would take the core from the thread that sends the commands.
 */
const IDLE_SPIN_MS = usableCores() >= 4 ? 0.2 : 0;

const setup = workerData as GpuSetup;
const stopped = new Int32Array(setup.stopped);
const commands = new CommandChannel(setup.port, setup.commands);
const replies = new ReplyChannel(setup.port, setup.replies);
const doorbell = new Doorbell(setup.doorbell);

function reply(message: Reply): void {
  replies.send(message);
  doorbell.ring();
}

function signalStopped(): void {
  Atomics.store(stopped, 0, 1);
  Atomics.notify(stopped, 0);
}

async function openDevice(): Promise<GPUDevice> {
  return requestDevice((await openAdapter(setup.adapter)).adapter);
}

function serve(device: GPUDevice): void {
  const gpu = new OpenGpu(device, clockSince(setup.epoch), reply);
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
    signalStopped();
    setup.port.close();
  }

  function execute(command: Command): void {
    switch (command.type) {
      case "launch":
        return launcher.start(command);
      case "upload":
      case "download":
        return transfers.start(command);
      case "program":
        return launcher.define(command.program);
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

  function executeAll(sent: SentCommand[] = []): void {
    for (const command of sent) if (!isClosing) execute(unpackCommand(command));
  }

  commands.listen(executeAll);
  gpu.onIdle = () => {
    const deadline = gpu.now() + IDLE_SPIN_MS;
    // The next encoder is prepared inside the spin, not before it. The mailbox is open only during the spin, so a
    // command that came sooner would have to travel as a slower message.
    const keepSpinning = (): boolean => {
      recorder.prepare();
      return gpu.now() < deadline;
    };
    executeAll(commands.spinReceive(keepSpinning));
  };
}

process.on("exit", signalStopped);
let opened: Opened;
try {
  const device = await openDevice();
  serve(device);
  const maxBufferBytes = Math.min(device.limits.maxBufferSize, device.limits.maxStorageBufferBindingSize);
  opened = {
    maxBufferBytes: Math.floor(maxBufferBytes / 4) * 4,
    maxBindings: device.limits.maxStorageBuffersPerShaderStage,
    hasF16: device.features.has("shader-f16"),
  };
} catch (error) {
  opened = { problem: messageOf(error) };
}
parentPort?.postMessage(opened);
