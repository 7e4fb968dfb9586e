import { alternatives, parseByteSize } from "@millrace/base";
import type { z as Zod } from "zod";
import { parserOf } from "./parse.js";
import type { MachineDescription } from "./types.js";

const MAX_GPUS = 256;
const MAX_WORKERS = 1024;

const readMachine = parserOf("the machine description", (z) => {
  // Rates are bounded, so that no computed time is NaN or Infinity.
  const rate = z.number().min(1e-9).max(1e15);

  const byteSize = z.union([z.number(), z.string()]).transform((size, context) => {
    try {
      return parseByteSize(size, "it");
    } catch {
      context.addIssue('expected a number of bytes or a size such as "64GiB"');
      return z.NEVER;
    }
  });

  function section<S extends Zod.ZodRawShape>(shape: S): Zod.ZodObject<S, Zod.core.$strict> {
    const unknownKey = (key: string): string => `unknown key "${key}"; ${alternatives(key, Object.keys(shape))}`;
    return z.strictObject(shape, {
      error: (issue) => (issue.code === "unrecognized_keys" ? unknownKey(issue.keys[0]) : undefined),
    });
  }

  const processor = {
    kernels: z.record(z.string(), z.array(z.tuple([z.number().min(1), rate])).min(1)).default({}),
    speed: rate.default(1),
  };

  // The defaults are round figures for a machine like an H100's. Stored descriptions rely on them, so they must stay.
  const gpu = section({
    ...processor,
    name: z.string().default("simulated H100"),
    count: z.int().min(0).max(MAX_GPUS).default(1),
    api: z.enum(["webgpu", "cuda"]).optional(),
    integrated: z.boolean().default(false),
    memory: byteSize.default(64 * 2 ** 30),
    workgroupBytes: z.int().min(0).optional(),
    workgroupThreads: z.int().min(1).optional(),
    computeCapability: z.int().min(1).optional(),
    multiprocessors: z.int().min(1).optional(),
    gflops: rate.default(37_000),
    memoryGBps: rate.default(2000),
    uploadGBps: rate.default(24),
    downloadGBps: rate.default(20),
    stagingGBps: rate.default(45),
    stagingUpGBps: rate.optional(),
    launchMs: z.number().min(0).max(1e9).default(0.065),
  });

  const cpu = section({
    ...processor,
    name: z.string().default("simulated CPU"),
    workers: z.int().min(0).max(MAX_WORKERS).default(14),
    gflops: rate.default(30),
    memoryGBps: rate.default(5),
  });

  return section({
    $schema: z.string().optional(),
    version: z.literal(1, "expected 1, the only version that this Millrace reads"),
    description: z.string().optional(),
    gpus: z
      .array(gpu)
      .refine(
        (gpus) => gpus.reduce((sum, { count }) => sum + count, 0) <= MAX_GPUS,
        `expected at most ${MAX_GPUS} in all`,
      )
      .prefault([{}]),
    cpu: cpu.prefault({}),
    host: section({
      memory: byteSize.default(64 * 2 ** 30),
      copyGBps: rate.default(20),
      sharedGBps: rate.optional(),
      diskGBps: rate.default(2),
    }).prefault({}),
  });
});

export type FullMachine = ReturnType<typeof readMachine>;
export type FullGpu = FullMachine["gpus"][number];
export type FullCpu = FullMachine["cpu"];

export function completeMachine(json: unknown = { version: 1 }): FullMachine {
  return readMachine(json);
}

/** One entry for each GPU. */
export function gpusOf({ gpus }: FullMachine): FullGpu[] {
  return gpus.flatMap((gpu) => Array.from({ length: gpu.count }, () => gpu));
}

export function msToMove(bytes: number, gigabytesPerSecond: number): number {
  return bytes / (gigabytesPerSecond * 1e6);
}

/** Checks a machine description, and fills in what it leaves out. */
export function parseMachine(json: unknown): MachineDescription {
  return completeMachine(json ?? null);
}
