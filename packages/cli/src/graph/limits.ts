/** What a graph file may ask for. Each is checked before the memory or the time is spent. */
export const LIMITS = {
  /** A graph, machine or WGSL file. */
  fileBytes: 256 * 2 ** 20,
  /** What one JSON file may hold, which is enough for a million tasks written out. */
  jsonContainers: 5_000_000,
  jsonValues: 30_000_000,
  /** Objects and arrays inside each other. */
  nesting: 100,
  /** Loop variables in scope at once. */
  loopDepth: 32,
  /** Settings, or buffers, that each wait for the next one further down the file. */
  forwardReferences: 100,
  /** Tasks, with loops unrolled and built-ins cut into tiles. Also the turns of all loops together. */
  tasks: 50_000_000,
  /** Buffers, with every member of a family. */
  buffers: 10_000_000,
  bufferBytes: 2 ** 40,
  axes: 32,
  nameLength: 128,
  /** `simulate` and `graph` keep every task in memory. */
  simulatedTasks: 2_000_000,
} as const;
