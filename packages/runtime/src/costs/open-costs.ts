import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isRecord, messageOf } from "@millrace/base";
import envPaths from "env-paths";
import { CostBook } from "./cost-book.js";
import { MeasuredCosts } from "./measured-costs.js";
import { COSTS_VERSION, isStoredCosts, NO_COSTS, type StoredCosts } from "./stored-costs.js";

const MAX_FILE_BYTES = 16 * 2 ** 20;

export interface OpenCosts {
  readonly model: MeasuredCosts;
  /** Never throws. */
  save(): void;
}

interface Reading {
  readonly costs: StoredCosts;
  readonly problem?: string;
  /** It is not this version's to replace. */
  readonly isForeign?: boolean;
}

/** The books of runtimes that have not been closed, with their files. */
const unsaved = new Map<CostBook, string>();

/** `option` is the `costs` option. */
export function openCosts(option: string | false | undefined, warn: (message: string) => void): OpenCosts {
  const path = pathOf(option);
  if (path === undefined) return { model: new MeasuredCosts(new CostBook()), save(): void {} };
  const { costs, problem } = read(path);
  if (problem) warn(`Costs are measured afresh, because ${path} ${problem}.`);
  const book = new CostBook(costs);
  if (unsaved.size === 0) process.on("exit", saveAll);
  unsaved.set(book, path);
  return {
    model: new MeasuredCosts(book),
    save(): void {
      if (!unsaved.delete(book)) return;
      if (unsaved.size === 0) process.off("exit", saveAll);
      const failure = write(book, path);
      if (failure) warn(`Measured costs were not saved to ${path}: ${failure}.`);
    },
  };
}

function pathOf(option: string | false | undefined): string | undefined {
  if (option !== undefined) return option === false ? undefined : resolve(option);
  if (process.env.MILLRACE_COSTS === "off") return undefined;
  return join(envPaths("millrace", { suffix: "" }).cache, "costs.json");
}

function saveAll(): void {
  for (const [book, path] of unsaved) write(book, path);
}

function read(path: string): Reading {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return { costs: NO_COSTS };
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) {
      return { costs: NO_COSTS, problem: "is not a cost file", isForeign: true };
    }
    const json: unknown = JSON.parse(readFileSync(path, "utf8"));
    if (isRecord(json) && typeof json.version === "number" && json.version > COSTS_VERSION) {
      return { costs: NO_COSTS, problem: "was written by a newer Millrace", isForeign: true };
    }
    return isStoredCosts(json) ? { costs: json } : { costs: NO_COSTS, problem: "is damaged" };
  } catch (error) {
    return { costs: NO_COSTS, problem: error instanceof SyntaxError ? "is damaged" : "cannot be read" };
  }
}

/** Returns what went wrong. A rename is atomic, so that no reader sees half a file. */
function write(book: CostBook, path: string): string | undefined {
  if (!book.isChanged) return undefined;
  const { costs, isForeign } = read(path);
  if (isForeign) return undefined;
  const draft = `${path}.${randomUUID()}.part`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    try {
      writeFileSync(draft, JSON.stringify(book.mergedInto(costs, Date.now())), { flag: "wx" });
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
