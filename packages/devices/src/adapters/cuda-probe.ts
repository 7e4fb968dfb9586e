// The entry point of the short-lived process that asks NVIDIA's driver for its cards.
import { messageOf } from "@millrace/base";
import type { DriverError } from "../cuda/driver.js";
import { loadDriver } from "../cuda/load-driver.js";
import { koffiProblem } from "../native.js";
import type { CudaReport } from "./cuda-cards.js";
import { sendReport } from "./probe-protocol.js";

async function probe(): Promise<CudaReport> {
  try {
    const driver = await loadDriver();
    return { version: driver.version, cards: driver.cards() };
  } catch (error) {
    return { error: messageOf(error), status: (error as Partial<DriverError>).status, koffiProblem: koffiProblem() };
  }
}

sendReport(await probe());
