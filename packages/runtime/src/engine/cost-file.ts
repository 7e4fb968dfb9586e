import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isRecord, messageOf } from "@millrace/base";
import { cacheFolder } from "@millrace/devices";
import { moveFileSync } from "@millrace/formats";
import { COSTS_VERSION, CostTable, isStoredCosts, NO_COSTS, type StoredCosts } from "@millrace/scheduler";

const MAX_FILE_BYTES = 16 * 2 ** 20;

export interface CostFile {
  readonly table: CostTable;
  /** Never throws. */
  save(): void;
}

interface Reading {
  readonly costs: StoredCosts;
  readonly problem?: string;
  /** It is not a cost file of this version, and must not be replaced. */
  readonly isForeign?: boolean;
}

/** The tables of runtimes that have not been closed, with their files. */
const unsaved = new Map<CostTable, string>();

/** `option` is the `costs` option. */
export function openCostFile(option: string | false | undefined, warn: (message: string) => void): CostFile {
  const path = pathOf(option);
  if (path === undefined) return { table: new CostTable(), save(): void {} };
  const { costs, problem } = read(path);
  if (problem) warn(`Costs are measured afresh, because ${path} ${problem}.`);
  const table = new CostTable(costs);
  if (unsaved.size === 0) process.on("exit", saveAll);
  unsaved.set(table, path);
  return {
    table,
    save(): void {
      if (!unsaved.delete(table)) return;
      if (unsaved.size === 0) process.off("exit", saveAll);
      const failure = write(table, path);
      if (failure) warn(`Measured costs were not saved to ${path}: ${failure}.`);
    },
  };
}

function pathOf(option: string | false | undefined): string | undefined {
  if (option !== undefined) return option === false ? undefined : resolve(option);
  if (process.env.MILLRACE_COSTS === "off") return undefined;
  return join(cacheFolder(), "costs.json");
}

function saveAll(): void {
  for (const [table, path] of unsaved) write(table, path);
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
function write(table: CostTable, path: string): string | undefined {
  if (!table.isChanged) return undefined;
  const { costs, isForeign } = read(path);
  if (isForeign) return undefined;
  const draft = `${path}.${randomUUID()}.part`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    try {
      writeFileSync(draft, JSON.stringify(table.mergedInto(costs, Date.now())), { flag: "wx" });
      moveFileSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
