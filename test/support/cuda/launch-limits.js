// What the driver refuses of a module or a launch.

const MAX_GRID = [2 ** 31 - 1, 65_535, 65_535];
const MAX_BLOCK = [1024, 1024, 64];
const MAX_THREADS = 1024;
export const MAX_PARAMETER_BYTES = 4096;
/** Static and dynamic together: without asking, and at most. */
export const DEFAULT_SHARED_BYTES = 48 * 1024;
export const MAX_SHARED_BYTES = 227 * 1024;

/** PTX 7.x came with CUDA 11.x, and so on. */
export function isNewerThanDriver(ptx, driverVersion) {
  const [, major, minor] = /^\s*\.version (\d+)\.(\d+)/m.exec(ptx) ?? [];
  return (Number(major) + 4) * 1000 + minor * 10 > driverVersion;
}

export function isNewerThanCard(ptx, { capability }) {
  return Number(/^\s*\.target sm_(\d+)/m.exec(ptx)?.[1]) > capability;
}

function fits(counts, limits) {
  return counts.every((count, axis) => Number.isInteger(count) && count >= 1 && count <= limits[axis]);
}

export function launchProblem({ kernel, allowedSharedBytes }, { grid, block, sharedBytes }) {
  if (!fits(grid, MAX_GRID)) return `a grid of ${grid}`;
  const threads = block[0] * block[1] * block[2];
  if (!fits(block, MAX_BLOCK) || threads > Math.min(MAX_THREADS, kernel.maxThreads ?? Infinity)) {
    return `a block of ${block}`;
  }
  return sharedBytes <= allowedSharedBytes ? undefined : `${sharedBytes} bytes of dynamic shared memory`;
}
