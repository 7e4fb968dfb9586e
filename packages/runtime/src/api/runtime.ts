import { resolve } from "node:path";
import { checkKeys, invalid, show } from "@millrace/base";
import { contentsOf } from "../checkpoint/contents.js";
import { CheckpointSeries } from "../checkpoint/series.js";
import { RealEngine } from "../engine/real-engine.js";
import type { RuntimeEvents } from "../types/events.js";
import type { CheckpointContents, RestoredCheckpoint, Runtime, RuntimeOptions, Scope } from "../types/runtime.js";
import type { Stats } from "../types/stats.js";
import { Context } from "./context.js";
import { checkPath } from "./create-buffer.js";
import { Events } from "./events.js";
import { watchUntilExit } from "./failures.js";
import { settingsOf } from "./options.js";
import { TaskScope } from "./scope.js";
import { statsOf } from "./stats.js";

class RealRuntime extends TaskScope implements Runtime {
  readonly warnings: readonly string[];
  readonly #engine: RealEngine;
  readonly #events: Events;
  readonly #stopWatching: () => void;
  /** By folder. */
  readonly #checkpoints = new Map<string, CheckpointSeries>();
  #closedAt: number | undefined;

  static engineOf(value: unknown): RealEngine | undefined {
    return value instanceof RealRuntime ? value.#engine : undefined;
  }

  constructor(context: Context, engine: RealEngine) {
    super(context, context.root);
    this.warnings = engine.warnings;
    this.#engine = engine;
    this.#events = new Events(engine.core, engine.now);
    this.#stopWatching = watchUntilExit(context.unobserved);
  }

  scope(options: { readonly signal?: AbortSignal } = {}): Scope {
    this.checkOpen();
    checkKeys(options, ["signal"], "the options of scope");
    const { signal } = options;
    if (signal !== undefined && !(signal instanceof AbortSignal))
      throw invalid(`signal must be an AbortSignal, not ${show(signal)}`);
    return TaskScope.open(this.context, signal);
  }

  async checkpoint(dir: string | URL, contents: CheckpointContents): Promise<void> {
    const series = this.#seriesIn(dir);
    await this.cover(series.write(contentsOf(contents, (buffer, what) => this.operand(buffer, what))));
  }

  async restore<State>(dir: string | URL): Promise<RestoredCheckpoint<State> | undefined> {
    return (await this.cover(this.#seriesIn(dir).restore())) as RestoredCheckpoint<State> | undefined;
  }

  override cancel(): void {
    super.cancel();
    for (const series of this.#checkpoints.values()) series.forgetDrafts();
  }

  stats(): Stats {
    return statsOf(
      this.#engine.core,
      this.#closedAt ?? this.#engine.now(),
      (device) => this.#engine.stagingOf(device)?.bytes ?? 0,
      this.#engine.pinnedBytes,
    );
  }

  on<E extends keyof RuntimeEvents>(event: E, listener: (payload: RuntimeEvents[E]) => void): () => void {
    return this.#events.on(event, listener);
  }

  off<E extends keyof RuntimeEvents>(event: E, listener: (payload: RuntimeEvents[E]) => void): void {
    this.#events.off(event, listener);
  }

  trim(): void {
    if (!this.context.isClosed) this.#engine.trim();
  }

  protected override async shutDown(): Promise<void> {
    const { context } = this;
    context.isClosed = true;
    // Buffers may still be disposed meanwhile, which adds steps.
    do {
      await this.whenOver();
      await this.#engine.whenIdle();
    } while (context.root.pending > 0 || context.core.isBusy);
    context.isStopped = true;
    context.files.close();
    this.#stopWatching();
    this.#closedAt = this.#engine.now();
    const closingFolders = [...this.#checkpoints.values()].map((series) => series.close());
    await Promise.all([this.warnOfUnobserved(), this.#engine.close(), ...closingFolders]);
  }

  #seriesIn(dir: unknown): CheckpointSeries {
    this.checkOpen();
    const { files } = this.context;
    const path = files.system.identityOf(resolve(checkPath(dir, "a checkpoint's folder")));
    let series = this.#checkpoints.get(path);
    if (series) return series;
    series = new CheckpointSeries(path, {
      files,
      run: (work, operand) => this.deliver(work, operand),
      load: (file, name) => {
        const buffer = this.buffer({ file, name });
        return { buffer, operand: this.operand(buffer, "a restored buffer") };
      },
    });
    this.#checkpoints.set(path, series);
    return series;
  }
}

/** Opens the GPUs and starts the CPU workers. An idle runtime does not keep the process alive. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const settings = settingsOf(options);
  const engine = await RealEngine.open(settings);
  return new RealRuntime(new Context(engine.core, engine, settings), engine);
}

/** What runs a runtime from `createRuntime`. Undefined for anything else. */
export function engineOf(runtime: unknown): RealEngine | undefined {
  return RealRuntime.engineOf(runtime);
}
