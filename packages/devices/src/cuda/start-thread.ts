// Loading the CUDA thread's code, starting the driver and making a context each take a tenth of a second or more. None of
// them needs a runtime, so they begin as soon as it is known that one will want the cards.
import type { GpuApi } from "../adapters/adapter-info.js";
import { findCardsToOpen, seemsToHaveCuda } from "../adapters/list-adapters.js";
import { type GpuWorker, startGpuWorker } from "../gpu/gpu-worker.js";
import type { CardDescription } from "./driver.js";

/** The CUDA thread's first message: the UUIDs of the cards to open, or all that it can. With none, the thread ends. */
export type CardRequest = readonly string[] | "usable";

/** A thread that is opening every usable card, and that no runtime has taken yet. */
let spare: { readonly worker: GpuWorker; readonly cards: Promise<readonly CardDescription[]> } | undefined;

function startWorker(): GpuWorker {
  return startGpuWorker(new URL("./cuda-thread.js", import.meta.url));
}

function ask(worker: GpuWorker, request: CardRequest): GpuWorker {
  worker.thread.postMessage(request, []);
  return worker;
}

function uuidsOf(cards: readonly CardDescription[]): string[] {
  return cards.map(({ uuid }) => uuid).toSorted();
}

/**
 * Starts to open the cards for a runtime with these options, if that will take them all. The thread loads while the
 * probe runs, and leaves the driver alone until that is known to be safe. It does not keep the process alive.
 */
export function startCudaEarly(gpus: unknown, api: GpuApi | "auto"): void {
  if (spare || (gpus !== "auto" && gpus !== "all") || api === "webgpu" || !seemsToHaveCuda()) return;
  const { isSafe, cards } = findCardsToOpen();
  const worker = startWorker();
  worker.thread.unref();
  const asked = isSafe ? ask(worker, "usable") : cards.then((found) => ask(worker, uuidsOf(found)));
  spare = { worker, cards: Promise.all([cards, asked]).then(([found]) => found) };
}

/** A thread that is making a context on each of these cards. */
export async function takeCudaThread(cards: readonly CardDescription[]): Promise<GpuWorker> {
  const offered = spare;
  const isMatch = offered && uuidsOf(await offered.cards).join() === uuidsOf(cards).join();
  // Another runtime may have taken it meanwhile.
  if (!isMatch || spare !== offered) return ask(startWorker(), uuidsOf(cards));
  spare = undefined;
  return offered.worker;
}
