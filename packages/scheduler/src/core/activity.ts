import type { Transfers } from "@millrace/memory";
import type { Runaways } from "../recovery/runaways.js";

/** The core's time, and what the devices and links have yet to report. */
export class Activity {
  /** The time of the last pump, in milliseconds. */
  now = 0;
  /** How many jobs are on lanes. */
  jobsInFlight = 0;

  constructor(
    private readonly transfers: Transfers,
    private readonly runaways: Runaways,
  ) {}

  get isBusy(): boolean {
    return this.jobsInFlight > 0 || this.transfers.inFlight > 0 || !this.runaways.isEmpty;
  }
}
