import { workerData } from "piscina";

const buffers = workerData as Float32Array[];

/** As empty as a task can be while it shows that it found its buffers. */
export default function countElements([a, b, c]: readonly number[]): number {
  return buffers[a].length + buffers[b].length + buffers[c].length;
}
