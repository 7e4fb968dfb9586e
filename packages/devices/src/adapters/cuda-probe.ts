// The entry point of the short-lived process, or thread, that asks NVIDIA's driver for its cards.
import { parentPort } from "node:worker_threads";
import { messageOf } from "@millrace/base";
import type { DriverError } from "../cuda/driver.js";
import { loadDriver } from "../cuda/load-driver.js";
import { koffiProblem } from "../native.js";
import type { CudaReport } from "./cuda-cards.js";
import { sendReport } from "./probe-protocol.js";
import { leaveProof } from "./proven-driver.js";

async function probe(): Promise<CudaReport> {
  try {
    const driver = await loadDriver();
    return { version: driver.version, cards: driver.cards() };
  } catch (error) {
    return { error: messageOf(error), status: (error as Partial<DriverError>).status, koffiProblem: koffiProblem() };
  }
}

const report = await probe();
if ("cards" in report) leaveProof();
if (parentPort) parentPort.postMessage(report, []);
else sendReport(report);
