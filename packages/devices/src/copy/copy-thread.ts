import { workerData } from "node:worker_threads";
import { CopyQueue } from "./copy-queue.js";

new CopyQueue(workerData as SharedArrayBuffer).serve();
