import { workerData } from "piscina";

const buffers = workerData as Float32Array[];

/** A task that does no work, except to prove that it found its buffers. */
export default function countElements([a, b, c]: readonly number[]): number {
  return buffers[a].length + buffers[b].length + buffers[c].length;
}
