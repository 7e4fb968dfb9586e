import { invalid, volume } from "@millrace/base";
import { MAX_GRID } from "./driver.js";

const MAX_BLOCK_THREADS = 1024;
const MAX_BLOCK_DEPTH = 64;
/** The driver takes the size as a 32-bit number. How much there really is depends on the card. */
const MAX_SHARED_BYTES = 2 ** 31 - 1;

const isWithin = (count: number, least: number, most: number): boolean =>
  Number.isInteger(count) && count >= least && count <= most;
const fitsGrid = (count: number, axis: number): boolean => isWithin(count, 0, MAX_GRID[axis]);
const fitsBlock = (count: number): boolean => isWithin(count, 1, MAX_BLOCK_THREADS);

/** Throws unless every card allows this `Job.cudaLaunch`. A grid with no blocks is allowed, and runs nothing. */
export function checkCudaLaunch(kernel: string, launch: readonly number[]): void {
  const grid = launch.slice(0, 3);
  const block = launch.slice(3, 6);
  const sharedBytes = launch[6];
  if (!grid.every(fitsGrid)) {
    throw invalid(
      `the cuda.grid of ${kernel} came to [${grid.join(", ")}], but must be whole numbers up to [${MAX_GRID.join(", ")}]: round with ceil(), and check each shape's rank`,
    );
  }
  if (!block.every(fitsBlock) || volume(block) > MAX_BLOCK_THREADS || block[2] > MAX_BLOCK_DEPTH) {
    throw invalid(
      `the cuda.block of ${kernel} came to [${block.join(", ")}], but must be whole numbers that make 1 to ${MAX_BLOCK_THREADS} threads, at most ${MAX_BLOCK_DEPTH} deep`,
    );
  }
  if (!isWithin(sharedBytes, 0, MAX_SHARED_BYTES)) {
    throw invalid(
      `the cuda.sharedBytes of ${kernel} came to ${sharedBytes}, but must be a whole number from 0 to ${MAX_SHARED_BYTES}`,
    );
  }
}
