import { checkKeys, invalid, show } from "@millrace/base";
import { RealEngine } from "../engine/real-engine.js";
import type { RuntimeEvents } from "../types/events.js";
import type { Runtime, RuntimeOptions, Scope } from "../types/runtime.js";
import type { Stats } from "../types/stats.js";
import { Context } from "./context.js";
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
    await Promise.all([this.warnOfUnobserved(), this.#engine.close()]);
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
