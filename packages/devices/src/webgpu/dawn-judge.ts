import { json } from "node:stream/consumers";
import type { Program } from "@millrace/scheduler";
import { loadDawn } from "./adapters/dawn.js";
import type { Verdict } from "./dawn-verdict.js";
import { Pipeline } from "./pipelines.js";
import { requestDevice } from "./request-device.js";

// The process that `dawnVerdict` starts. Dawn's null back end validates everything, and runs nothing.

const program = (await json(process.stdin)) as Program;
/** Dawn crashes if this is collected while its device lives, which being exported prevents. */
export const gpu = (await loadDawn()).create(["backend=null"]);
const pipeline = new Pipeline(await requestDevice((await gpu.requestAdapter()) as GPUAdapter), program);
await pipeline.compiled;
// The null back end has WebGPU's lowest limits, so passing one of them says nothing about a real device.
if (/(exceeds|larger than) the maximum/.test(pipeline.failure?.message ?? "")) process.exit();
const verdict: Verdict = pipeline.failure ?? "accepted";
// Dawn keeps the event loop alive.
process.stdout.write(`\nverdict ${JSON.stringify(verdict).replaceAll(/[\u2028\u2029]/g, " ")}\n`, () => process.exit());
