import { messageOf, parseByteSize, suggest } from "@millrace/base";
import type { PolicyName, RuntimeOptions } from "@millrace/library";
import { Command, InvalidArgumentError } from "commander";
import type { Settings } from "./harness/settings.js";
import { titleOf } from "./harness/targets.js";
import type { Workload } from "./harness/workload.js";
import { WORKLOADS } from "./workloads/index.js";

export interface Invocation {
  readonly workloads: readonly Workload[];
  readonly settings: Settings;
  readonly json: boolean;
}

type DeviceSet = NonNullable<RuntimeOptions["gpus"]>;

const POLICIES: readonly PolicyName[] = ["auto", "eager", "steal", "data-aware", "locality", "heft"];
const GPU_APIS = ["auto", "cuda", "webgpu"] as const;
const LONGEST_TIME_LIMIT_SECONDS = 86_400;

const EXAMPLES = `
A sweep tries every combination of its values on product, cholesky, lu, stencil and streaming. The targets and the
other workloads use the first value of each.

Exit status: 0 every result was right, whether or not its target was met; 1 a workload failed; 2 bad usage.

Examples:
  millrace bench --out results
  millrace bench product transfer --no-peers
  millrace bench cholesky --gpus 0 --gpus 0,1 --policy auto,steal --window 1,2
  millrace bench --gpu-api cuda --targets 'CUDA|hand-written'
  millrace bench --targets linear-algebra --seed 7
  millrace bench --quick --gpus all`;

function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < least) {
      throw new InvalidArgumentError(`${JSON.stringify(text)} is not a whole number of at least ${least}.`);
    }
    if (Number(text) > most) throw new InvalidArgumentError(`The most is ${most}.`);
    return Number(text);
  };
}

/** Parses a flag that takes values between commas, and may be repeated. */
function listOf<T>(parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...new Set([...earlier, ...text.split(",").map((item) => parse(item.trim()))])];
}

function choose<T extends string>(text: string, choices: readonly T[]): T {
  const choice = choices.find((name) => name === text);
  if (choice !== undefined) return choice;
  const nearest = suggest(text, choices);
  throw new InvalidArgumentError(nearest ? `Did you mean ${nearest}?` : `The choices are ${choices.join(", ")}.`);
}

function budget(text: string): number {
  try {
    return parseByteSize(text, "A budget");
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

function deviceSets(text: string, earlier: DeviceSet[] = []): DeviceSet[] {
  const set = /^\d/.test(text) ? text.split(",").map(wholeNumber(0)) : choose(text, ["auto", "all", "none"] as const);
  return [...earlier, set];
}

function pattern(text: string): string {
  try {
    return new RegExp(text).source;
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

/** The workloads that have a matching target, each with only those targets. */
function narrow(workloads: readonly Workload[], source: string): Workload[] {
  const wanted = new RegExp(source, "i");
  return workloads.flatMap((workload) => {
    const targets = workload.targets.filter((target) => target.set === source || wanted.test(titleOf(target)));
    return targets.length > 0 ? [{ ...workload, targets }] : [];
  });
}

function defineCommand(): Command {
  const names = WORKLOADS.map(({ name }) => name);
  const width = Math.max(...names.map((name) => name.length));
  const list = WORKLOADS.map(({ name, summary }) => `  ${name.padEnd(width)}  ${summary}`).join("\n");
  return new Command("millrace bench")
    .description("Measure Millrace on this machine, beside its peers, and hold the figures against its targets.")
    .argument(
      "[workloads...]",
      "which to run (default: all)",
      listOf((name) => choose(name, names)),
    )
    .option(
      "--targets <pattern>",
      "measure only the targets whose wording matches this regular expression, or the set linear-algebra, standard-kernels, cluster or advice",
      pattern,
    )
    .option("--gpus <set>", "auto, all, none or indices such as 0,1; repeat the flag to sweep", deviceSets)
    .option(
      "--gpu-api <names>",
      `GPU APIs to sweep: ${GPU_APIS.join(", ")}`,
      listOf((name) => choose(name, GPU_APIS)),
    )
    .option("--workers <counts>", "CPU worker counts to sweep, such as 0,8", listOf(wholeNumber(0)))
    .option("--window <sizes>", "windows to sweep, such as 1,2,4", listOf(wholeNumber(1)))
    .option(
      "--policy <names>",
      `policies to sweep: ${POLICIES.join(", ")}`,
      listOf((name) => choose(name, POLICIES)),
    )
    .option("--gpu-memory <sizes>", "GPU budgets to sweep, such as 4GiB,512MiB", listOf(budget))
    .option("--size <side>", "the side of the matrices, in place of the targets' own", wholeNumber(16, 32_768))
    .option("--tile <side>", "the side of their tiles, in place of the automatic choice", wholeNumber(1))
    .option("--seed <number>", "chooses the shapes that the workload shapes draws", wholeNumber(0, 2 ** 32 - 1), 1)
    .option("--repeats <count>", "warm runs for each figure (default: 5, or 1 with --quick)", wholeNumber(1))
    .option("--quick", "tiny sizes, to check results and not speed", false)
    .option("--no-peers", "leave out PyTorch, NumPy, StarPU, piscina, plain WebGPU and plain JavaScript")
    .option("--python <program>", "the Python that has PyTorch and NumPy", "python3")
    .option("--starpu <program>", "StarPU's tasks_overhead; libraries beside it are used (default: Debian's)")
    .option("--time-limit <seconds>", "for each workload", wholeNumber(1, LONGEST_TIME_LIMIT_SECONDS), 120)
    .option("--out <dir>", "write results.json, results.md, plots.svg and the recorded runs' report pages there")
    .option("--json", "standard output is the results as JSON and nothing else", false)
    .addHelpText("after", `\nWorkloads:\n${list}\n${EXAMPLES}`)
    .exitOverride();
}

/** Throws a `CommanderError`, having printed the help or the mistake. */
export function parseCommand(argv: readonly string[], millrace: string): Invocation {
  const command = defineCommand().parse(argv, { from: "user" });
  const names: string[] = command.processedArgs[0];
  const { gpus, gpuApi, workers, window, policy, gpuMemory, targets, ...flags } = command.opts();
  const named = names.length > 0 ? names.flatMap((name) => WORKLOADS.filter((each) => each.name === name)) : WORKLOADS;
  const workloads = targets === undefined ? named : narrow(named, targets);
  if (workloads.length === 0) command.error(`error: no target of these workloads matches /${targets}/`);
  return {
    workloads,
    settings: {
      sweeps: { gpus, gpuApi, workers, window, policy, gpuMemory },
      targets,
      quick: flags.quick,
      repeats: flags.repeats ?? (flags.quick ? 1 : 5),
      size: flags.size,
      tile: flags.tile,
      seed: flags.seed,
      peers: flags.peers,
      millrace,
      python: flags.python,
      starpu: flags.starpu,
      timeLimitSeconds: flags.timeLimit,
      out: flags.out,
    },
    json: flags.json,
  };
}
