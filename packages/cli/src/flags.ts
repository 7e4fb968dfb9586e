import { parseByteSize } from "@millrace/base";
import type { PolicyName, RuntimeOptions } from "@millrace/library";
import { InvalidArgumentError, Option } from "commander";

const POLICIES: readonly PolicyName[] = ["auto", "eager", "steal", "data-aware", "locality", "heft"];
const GPU_APIS: readonly NonNullable<RuntimeOptions["gpuApi"]>[] = ["auto", "cuda", "webgpu"];
const MS_PER_UNIT: Readonly<Record<string, number>> = { ms: 1, s: 1000, min: 60_000, h: 3_600_000 };

function refuse(expectation: string): never {
  throw new InvalidArgumentError(`Expected ${expectation}.`);
}

function wholeNumber(least: number): (text: string) => number {
  return (text) =>
    /^\d{1,15}$/.test(text) && Number(text) >= least ? Number(text) : refuse(`a whole number from ${least} up`);
}

function byteSize(text: string): number {
  try {
    return parseByteSize(text, "the size");
  } catch {
    return refuse("a size such as 64MiB, 1.5GB or 4096");
  }
}

function duration(text: string): number {
  const [, digits, unit = "ms"] = /^(\d+(?:\.\d+)?)\s*(ms|s|min|h)?$/.exec(text) ?? [];
  return Number(digits) > 0 ? Number(digits) * MS_PER_UNIT[unit] : refuse("a time such as 500ms, 30s or 2min");
}

function gpuChoice(text: string): RuntimeOptions["gpus"] {
  if (text === "auto" || text === "all" || text === "none") return text;
  if (/^\d+(?:\s*,\s*\d+)*$/.test(text)) return text.split(",").map(Number);
  return refuse('auto, all, none, or indices from "millrace devices" such as 0,1');
}

function path(text: string): string {
  return text === "" ? refuse("a path") : text;
}

function setting(text: string): number {
  if (/^(?:NaN|-?Infinity)$/.test(text)) return Number(text);
  const isDecimal = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text));
  return isDecimal ? Number(text) : refuse("a number such as 8, -0.5, 1e-6, NaN or Infinity");
}

/** Collects a flag that may be repeated. The last value for a name counts. */
function assignments<T>(
  example: string,
  parse: (text: string) => T,
): (text: string, earlier?: ReadonlyMap<string, T>) => ReadonlyMap<string, T> {
  return (text, earlier) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? refuse(`a name, "=" and a value, such as ${example}`);
    return new Map(earlier).set(name, parse(value));
  };
}

function flag<T>(syntax: string, description: string, parse?: (text: string, earlier?: T) => T): Option {
  const option = new Option(syntax, description);
  return parse ? option.argParser(parse) : option;
}

const grouped = (heading: string, options: Option[]): Option[] => options.map((option) => option.helpGroup(heading));

export const jsonFlag = (): Option => flag("--json", "print a JSON report, and nothing else, on standard output");

export const gpuApiFlag = (): Option =>
  flag("--gpu-api <api>", "how GPUs are opened; by default, CUDA where it is offered").choices(GPU_APIS);

/** For every command that takes a graph file. */
export const overrideFlags = (): Option[] =>
  grouped("Graph (each may be repeated):", [
    flag("--set <name=number>", "replace the value of a setting", assignments("n=8", setting)),
    flag("--input <name=file>", "read a buffer from this array file", assignments("x=data.npy", path)),
    flag("--key <name=key>", "choose a buffer's array, in a file of several", assignments("x=weights", String)),
  ]);

// The groups below are shared by `run` and `simulate`.

const placementFlags = (): Option[] => [
  flag("--workers <n>", "CPU workers; 0 is allowed", wholeNumber(0)),
  flag("--policy <name>", "how tasks are placed; by default, auto").choices(POLICIES),
  flag("--window <n>", "tasks in flight on each GPU (default: 2)", wholeNumber(1)),
  flag("--coalesce", "send small tasks to a GPU as one launch"),
];

const budgetFlags = (): Option[] => [
  flag("--gpu-memory <size>", "the budget for buffers on each GPU, such as 64MiB", byteSize),
  flag("--host-memory <size>", "the budget for buffers on the host, such as 2GiB", byteSize),
  flag("--eviction <order>", "what leaves a full space first; by default, planned").choices(["planned", "lru"]),
];

const viewFlags = (): Option[] => [
  flag("--trace <file>", "write a Chrome trace, for Perfetto", path),
  flag("--report <file>", "write a self-contained HTML report", path),
];

export const runFlags = (): Option[] => [
  ...overrideFlags(),
  ...grouped("Results:", [
    flag("-o, --out <dir>", "write each output as DIR/NAME.npy (default: print the small ones)", path),
    ...viewFlags(),
    jsonFlag(),
    flag("-q, --quiet", "show no progress and no summary"),
  ]),
  ...grouped("Devices:", [
    flag("--gpus <which>", "auto (default), all, none, or indices such as 0,1", gpuChoice),
    gpuApiFlag(),
    ...placementFlags(),
    flag("--costs <file>", "where measured costs are kept (default: the user's cache folder)", path),
    flag("--no-costs", "neither read nor keep measured costs"),
  ]),
  ...grouped("Memory:", [
    ...budgetFlags(),
    flag("--spill-dir <dir>", "where buffers go when the host is full (default: a temporary folder on disk)", path),
    flag("--spill-limit <size>", "the most to keep there", byteSize),
    flag("--no-spill", "never write buffers to disk").conflicts(["spillDir", "spillLimit"]),
    flag("--max-pending <n>", "tasks submitted ahead of those running (default: 65536)", wholeNumber(1)),
  ]),
  ...grouped("Safety:", [
    flag("--deterministic", "run commute and accumulate groups in submission order"),
    flag("--check", "fail a kernel that breaks its declared access (slow)"),
    flag("--timeout <time>", "the time limit of each task, such as 500ms or 30s", duration),
    flag("--host-copies", "keep a host copy of every GPU result, so that losing a GPU loses nothing"),
  ]),
];

export const simulateFlags = (): Option[] => [
  ...overrideFlags(),
  ...grouped("Results:", [...viewFlags(), jsonFlag()]),
  ...grouped("Machine:", [
    flag("--machine <file>", "a JSON description (default: one GPU like an H100, and 14 CPU workers)", path),
    ...placementFlags(),
    ...budgetFlags(),
    flag("--first-run", "start without known costs, as on a machine's first run"),
  ]),
];

export const graphFlags = (): Option[] => [
  flag("-f, --format <name>", "the language to print").choices(["dot", "mermaid"]).default("dot"),
  flag("--expand", "show a built-in as its tile tasks"),
  ...overrideFlags(),
];
