import type { PolicyName, RuntimeOptions } from "@millrace/library";
import type { Option } from "commander";
import {
  assignments,
  byteSize,
  duration,
  flag,
  gpuChoice,
  grouped,
  path,
  setting,
  wholeNumber,
} from "./flag-values.js";

const POLICIES: readonly PolicyName[] = ["auto", "eager", "steal", "data-aware", "locality", "heft"];
const GPU_APIS: readonly NonNullable<RuntimeOptions["gpuApi"]>[] = ["auto", "cuda", "webgpu"];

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
  ...grouped("Checkpoints:", [
    flag("--checkpoint <dir>", "keep a checkpoint there, and go on from the one that it has", path),
    flag("--checkpoint-every <time>", "how often to write one, such as 10min (default: 60s)", duration),
  ]),
  ...grouped("Safety:", [
    flag("--deterministic", "run commute and accumulate groups in submission order"),
    flag("--check", "fail a kernel that breaks its declared access (slow)"),
    flag("--timeout <time>", "the time limit of each task, such as 500ms or 30s", duration),
    flag("--host-copies", "keep a copy of every result here, so that losing a GPU or an agent loses nothing"),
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
