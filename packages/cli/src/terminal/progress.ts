import { formatBytes } from "@millrace/base";
import type { Runtime, Stats } from "@millrace/library";
import { formatCount } from "../graph/wording.js";
import { formatDuration, formatPercent, formatTable, stderrColours } from "./text.js";

const LIVE_INTERVAL_MS = 100;
const PLAIN_INTERVAL_MS = 2000;
/** The rate that is shown is averaged over about this long. */
const RATE_WINDOW_MS = 5000;
const BAR_WIDTH = 24;
const { cyan, dim, red } = stderrColours;

function settledCount({ tasks }: Stats): number {
  return tasks.done + tasks.failed + tasks.skipped + tasks.cancelled;
}

/** Redraws in place, and clears the display before anything else is written to standard error. */
async function liveDisplay(): Promise<{ show: (text: string) => void; close: () => void }> {
  // log-update is imported only here, because it is slow to load and output to a pipe does not need it.
  const { createLogUpdate } = await import("log-update");
  const { stderr } = process;
  const write = stderr.write.bind(stderr);
  const screen = {
    write,
    get columns(): number {
      return stderr.columns || 80;
    },
    get rows(): number {
      return stderr.rows || 24;
    },
  };
  // The cursor stays visible, because hiding it makes log-update install signal handlers that compete with ours.
  const show = createLogUpdate(screen as unknown as NodeJS.WriteStream, { showCursor: true });
  stderr.write = ((...chunk: Parameters<typeof write>) => {
    show.clear();
    return write(...chunk);
  }) as typeof write;
  return {
    show,
    close: () => {
      show.clear();
      stderr.write = write;
    },
  };
}

/**
 * Shows a run's progress on standard error until the returned function is called. It samples the statistics, so tasks
 * pay nothing for it. A built-in counts as one task until it is submitted, so the total may grow.
 */
export async function showProgress(runtime: Runtime, unsubmitted: () => number): Promise<() => void> {
  const live = process.stderr.isTTY && process.env.TERM !== "dumb" ? await liveDisplay() : undefined;
  const samples = [runtime.stats()];

  function draw(): void {
    const stats = runtime.stats();
    while (samples.length > 1 && stats.wallMs - samples[1].wallMs >= RATE_WINDOW_MS) samples.shift();
    const [earlier] = samples;
    samples.push(stats);
    const elapsed = stats.wallMs - earlier.wallMs;
    const settled = settledCount(stats);
    const total = settled + stats.pending + unsubmitted();
    const perMs = (settled - settledCount(earlier)) / elapsed;

    const facts = [`${formatCount(settled)}/${formatCount(total)} tasks`];
    if (stats.tasks.failed > 0) facts.push(red(`${formatCount(stats.tasks.failed)} failed`));
    if (settled === total) facts.push("finishing");
    else if (perMs > 0) {
      const rate = perMs < 0.01 ? (1000 * perMs).toPrecision(2) : formatCount(1000 * perMs);
      facts.push(`${rate}/s`, `about ${formatDuration(Math.ceil((total - settled) / perMs / 1000) * 1000)} left`);
    }
    if (live === undefined) {
      const shares = stats.devices.map(({ id, tasks }) => `${id} ${formatCount(tasks)}`);
      process.stderr.write(`${facts.join(", ")} (${shares.join(", ")})\n`);
      return;
    }
    const filled = total === 0 ? BAR_WIDTH : Math.floor((BAR_WIDTH * settled) / total);
    const bar = cyan("█".repeat(filled)) + dim("░".repeat(BAR_WIDTH - filled));
    const devices = stats.devices.map(({ id, tasks, busyMs, lost, memory }) => {
      const before = earlier.devices.find((device) => device.id === id)?.busyMs ?? 0;
      const workers = runtime.devices.find((device) => device.id === id)?.workers ?? 1;
      const state = lost ? red("lost") : `${formatPercent((busyMs - before) / elapsed / workers)} busy`;
      return [`  ${id}`, `${formatCount(tasks)} tasks`, state, `${formatBytes(memory.inUse)} in use`];
    });
    live.show([`${bar} ${facts.join(", ")}`, ...formatTable(devices, 1)].join("\n"));
  }

  const timer = setInterval(draw, live ? LIVE_INTERVAL_MS : PLAIN_INTERVAL_MS).unref();
  return () => {
    clearInterval(timer);
    live?.close();
  };
}
