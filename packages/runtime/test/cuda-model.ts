import { join } from "node:path";
import { listAdapters } from "@millrace/library";
import { vi } from "vitest";
import { modelEnvironment } from "../../../test/support/cuda/environment.js";
import { readCounts } from "../../../test/support/cuda/log.js";
import { open, temporaryFolder } from "./support.js";

/** A process lists its adapters once, so every model in it must have the same cards. */
const CARDS = [{}, {}, {}];

/** A runtime on the model of the driver, and a function that totals the calls that it has made so far. */
export async function openModel({ cards = [], ...model } = {}, options = {}) {
  const log = join(temporaryFolder(), "calls");
  const environment = modelEnvironment({ cards: CARDS.map((card, at) => ({ ...card, ...cards[at] })), log, ...model });
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value);
  vi.stubEnv("CUDA_VISIBLE_DEVICES", undefined);
  // Real adapters may come before the model's in the list.
  const adapters = (await listAdapters({ gpuApi: "cuda" })).adapters.filter(({ api }) => api === "cuda");
  const gpus = options.gpus?.map((card) => adapters[card].index) ?? "all";
  const runtime = await open({ gpuApi: "cuda", workers: 0, ...options, gpus });
  return { runtime, calls: () => readCounts(log) };
}
