import { cholesky, matmul } from "@millrace/kernels";
import {
  createSimulation,
  type MachineDescription,
  type SimulationOptions,
  type SimulationResult,
} from "@millrace/library";
import { tileParams } from "../data/product.js";

/** The simulator's default GPUs with a link each, and no CPU workers. */
export function gpusAlone(count: number): MachineDescription {
  return { version: 1, gpus: [{ count }], cpu: { workers: 0 } };
}

/** From host arrays back to a host array. */
export function simulateProduct(side: number, options: SimulationOptions, tile?: number): SimulationResult {
  const simulation = createSimulation(options);
  const [a, b, c] = ["a", "b", "c"].map((name) => simulation.hostArray({ name, type: "f32", shape: [side, side] }));
  simulation.submit(matmul, { a, b, c }, tileParams(tile));
  simulation.output(c);
  return simulation.run();
}

export function simulateCholesky(side: number, options: SimulationOptions, tile?: number): SimulationResult {
  const simulation = createSimulation(options);
  const a = simulation.hostArray({ name: "a", type: "f32", shape: [side, side] });
  simulation.submit(cholesky, { a }, tileParams(tile));
  simulation.output(a);
  return simulation.run();
}
