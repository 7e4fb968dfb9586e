import { formatBytes } from "@millrace/base";
import type { DeviceInfo, GpuApi, PolicyName, RuntimeOptions } from "@millrace/library";

export const API_NAMES: Record<GpuApi, string> = { cuda: "CUDA", webgpu: "WebGPU" };

/** The values to try for each runtime option. The first of each is the one that targets are measured with. */
export interface Sweeps {
  readonly gpus?: readonly NonNullable<RuntimeOptions["gpus"]>[];
  readonly gpuApi?: readonly NonNullable<RuntimeOptions["gpuApi"]>[];
  readonly workers?: readonly number[];
  readonly window?: readonly number[];
  readonly policy?: readonly PolicyName[];
  readonly gpuMemory?: readonly number[];
}

export interface Settings {
  readonly sweeps: Sweeps;
  /** A regular expression, or the name of a set, that chooses the targets to measure. */
  readonly targets?: string;
  /** Tiny sizes, which show correctness and not speed. */
  readonly quick: boolean;
  /** Warm runs for each figure. */
  readonly repeats: number;
  /** The side of the matrices and of their tiles, where the defaults are not wanted. */
  readonly size?: number;
  readonly tile?: number;
  /** Chooses the shapes that are drawn at random. */
  readonly seed: number;
  readonly peers: boolean;
  /** The script of the `millrace` command. */
  readonly millrace: string;
  readonly python: string;
  readonly starpu?: string;
  readonly timeLimitSeconds: number;
  readonly out?: string;
}

export interface SystemInfo {
  readonly cpu: string;
  readonly cores: number;
  readonly memory: number;
  readonly platform: string;
  readonly node: string;
  /** The GPUs that take work under the first configuration. */
  readonly gpus: readonly DeviceInfo[];
  /** How the first of them is driven. */
  readonly gpuApi?: GpuApi;
  readonly warnings: readonly string[];
}

export interface Configuration {
  readonly options: RuntimeOptions;
  /** How it differs from the first configuration, such as `["window 3"]`. */
  readonly differences: readonly string[];
}

/** Every combination of the swept values, starting with the first of each. */
export function configurationsOf(sweeps: Sweeps): Configuration[] {
  let configurations: Configuration[] = [{ options: {}, differences: [] }];
  for (const [option, values] of Object.entries(sweeps) as [keyof Sweeps, readonly unknown[] | undefined][]) {
    if (values === undefined) continue;
    const describe = (value: unknown): string =>
      option === "gpuMemory" ? `GPU budget ${formatBytes(Number(value))}` : `${option} ${String(value)}`;
    configurations = configurations.flatMap(({ options, differences }) =>
      values.map((value, place) => ({
        options: { ...options, [option]: value },
        differences: place === 0 ? differences : [...differences, describe(value)],
      })),
    );
  }
  return configurations;
}
