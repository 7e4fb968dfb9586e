// Loading the CUDA thread's code, starting the driver and making a context each take a tenth of a second or more. None of
// them needs a runtime, so they begin as soon as it is known that one will want the cards.
import type { GpuApi } from "../adapters/adapter-info.js";
import { seemsToHaveCuda, usableCards } from "../adapters/list-adapters.js";
import { type GpuWorker, startGpuWorker } from "../gpu/gpu-worker.js";
import type { CardDescription } from "./driver.js";

/** The CUDA thread's first message: the UUIDs of the cards to open. With none, the thread ends. */
export type CardRequest = readonly string[];

interface Opening {
  readonly worker: GpuWorker;
  /** Resolves once it has been sent. */
  readonly request: Promise<CardRequest>;
}

/** A thread that is opening every usable card, and that no runtime has taken yet. */
let spare: Opening | undefined;

function startOpening(cards: Promise<readonly CardDescription[]>): Opening {
  const worker = startGpuWorker(new URL("./cuda-thread.js", import.meta.url));
  const request = cards.then(requestFor).then((uuids) => {
    worker.thread.postMessage(uuids, []);
    return uuids;
  });
  return { worker, request };
}

function requestFor(cards: readonly CardDescription[]): CardRequest {
  return cards.map(({ uuid }) => uuid).toSorted();
}

/**
 * Starts to open the cards for a runtime with these options, if that will take them all. The thread loads while the
 * probe runs, and leaves the driver alone until the probe has survived it. It does not keep the process alive.
 */
export function startCudaEarly(gpus: unknown, api: GpuApi | "auto"): void {
  if (spare || (gpus !== "auto" && gpus !== "all") || api === "webgpu" || !seemsToHaveCuda()) return;
  spare = startOpening(usableCards());
  spare.worker.thread.unref();
}

/** A thread that is making a context on each of these cards. */
export async function takeCudaThread(cards: readonly CardDescription[]): Promise<GpuWorker> {
  const offered = await spare?.request;
  const taken = offered?.join() === requestFor(cards).join() ? spare : undefined;
  if (taken) spare = undefined;
  const { worker, request } = taken ?? startOpening(Promise.resolve(cards));
  await request;
  return worker;
}
