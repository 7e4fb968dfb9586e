import { workerData } from "node:worker_threads";
import { JobBoard } from "./job-board.js";

new JobBoard(workerData as SharedArrayBuffer).serve();
