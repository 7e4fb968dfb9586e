import { alternatives, parseByteSize, show } from "@millrace/base";
import type { z as Zod } from "zod";
import { badFile, parserOf } from "./parse.js";
import type { MachineDescription } from "./types.js";

const MAX_GPUS = 256;
const MAX_WORKERS = 1024;
const MAX_AGENTS = 64;
const MAX_WORKERS_IN_ALL = 4096;
/** 100 Gbit/s. Like the other defaults, it is part of the format. */
const USUAL_NETWORK = { GBps: 12.5, latencyMs: 0.2 };
/** These already name devices in a task's `on`, or spaces in events. */
const RESERVED_NAME = /^(?:cpu|gpu\d*|host|disk)$/;

function countOf(kinds: readonly { count: number }[]): number {
  return kinds.reduce((sum, { count }) => sum + count, 0);
}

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

  const computer = {
    gpus: z
      .array(gpu)
      .refine((gpus) => countOf(gpus) <= MAX_GPUS, `expected at most ${MAX_GPUS} in all`)
      .prefault([{}]),
    cpu: cpu.prefault({}),
    host: section({
      memory: byteSize.default(64 * 2 ** 30),
      copyGBps: rate.default(20),
      sharedGBps: rate.optional(),
      diskGBps: rate.default(2),
    }).prefault({}),
  };

  const agent = section({
    name: z
      .string()
      .regex(/^[^/]+$/, "expected a name that is not empty and has no slash")
      .optional(),
    count: z.int().min(0).max(MAX_AGENTS).default(1),
    ...computer,
  });

  return section({
    $schema: z.string().optional(),
    version: z.literal(1, "expected 1, the only version that this Millrace reads"),
    description: z.string().optional(),
    ...computer,
    agents: z.array(agent).optional(),
    network: section({
      GBps: rate.default(USUAL_NETWORK.GBps),
      latencyMs: z.number().min(0).max(1e9).default(USUAL_NETWORK.latencyMs),
    }).optional(),
  });
});

export type FullMachine = ReturnType<typeof readMachine>;
export type FullGpu = FullMachine["gpus"][number];
export type FullCpu = FullMachine["cpu"];
export type FullNetwork = NonNullable<FullMachine["network"]>;

/** The program's host, or one agent. */
export interface Computer extends Pick<FullMachine, "gpus" | "cpu" | "host"> {
  readonly agent?: string;
}

export function completeMachine(json: unknown = { version: 1 }): FullMachine {
  const machine = readMachine(json);
  const problem = problemWithAgents(machine);
  if (problem) throw badFile(`the machine description is not valid: agents: ${problem}`);
  return machine;
}

function problemWithAgents(machine: FullMachine): string | undefined {
  const count = countOf(machine.agents ?? []);
  if (count > MAX_AGENTS) return `expected at most ${MAX_AGENTS} in all, not ${count}`;
  const names = new Set<string>();
  let [gpus, workers] = [0, 0];
  for (const { agent, ...computer } of computersOf(machine)) {
    gpus += countOf(computer.gpus);
    workers += computer.cpu.workers;
    if (agent === undefined) continue;
    if (RESERVED_NAME.test(agent)) return `${show(agent)} is the name of a device or a space; choose another`;
    if (names.has(agent)) return `two are called ${show(agent)}; give each a name of its own`;
    names.add(agent);
  }
  if (gpus > MAX_GPUS) return `expected at most ${MAX_GPUS} GPUs on all the hosts, not ${gpus}`;
  if (workers > MAX_WORKERS_IN_ALL)
    return `expected at most ${MAX_WORKERS_IN_ALL} workers on all the hosts, not ${workers}`;
  return undefined;
}

/** The program's host, and then one entry for each agent. */
export function computersOf({ gpus, cpu, host, agents = [] }: FullMachine): Computer[] {
  const computers: Computer[] = [{ gpus, cpu, host }];
  for (const { name, count, ...parts } of agents) {
    for (let at = 0; at < count; at++) {
      const agent = name === undefined ? `agent${computers.length - 1}` : count === 1 ? name : `${name}${at}`;
      computers.push({ ...parts, agent });
    }
  }
  return computers;
}

export function networkOf({ network = USUAL_NETWORK }: FullMachine): FullNetwork {
  return network;
}

/** One entry for each GPU. */
export function gpusOf({ gpus }: Computer): FullGpu[] {
  return gpus.flatMap((gpu) => Array.from({ length: gpu.count }, () => gpu));
}

export function msToMove(bytes: number, gigabytesPerSecond: number): number {
  return bytes / (gigabytesPerSecond * 1e6);
}

/** Checks a machine description, and fills in what it leaves out. */
export function parseMachine(json: unknown): MachineDescription {
  return completeMachine(json ?? null);
}
