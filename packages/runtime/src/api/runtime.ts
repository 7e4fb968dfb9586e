import { checkKeys, invalid, show } from "@millrace/base";
import { RealDriver } from "../drive/real-driver.js";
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
  readonly #driver: RealDriver;
  readonly #events: Events;
  readonly #stopWatching: () => void;
  #closedAt: number | undefined;

  static driverOf(runtime: Runtime): RealDriver {
    return (runtime as RealRuntime).#driver;
  }

  constructor(context: Context, driver: RealDriver) {
    super(context, context.root);
    this.warnings = driver.warnings;
    this.#driver = driver;
    this.#events = new Events(context.core, driver.now);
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
      this.context.core,
      this.#closedAt ?? this.#driver.now(),
      (device) => this.#driver.staging(device)?.bytes ?? 0,
    );
  }

  on<E extends keyof RuntimeEvents>(event: E, listener: (payload: RuntimeEvents[E]) => void): () => void {
    return this.#events.on(event, listener);
  }

  off<E extends keyof RuntimeEvents>(event: E, listener: (payload: RuntimeEvents[E]) => void): void {
    this.#events.off(event, listener);
  }

  trim(): void {
    if (!this.context.isClosed) this.#driver.trim();
  }

  protected override async shutDown(): Promise<void> {
    const { context } = this;
    context.isClosed = true;
    // Buffers may still be disposed meanwhile, which adds steps.
    do {
      await this.whenOver();
      await this.#driver.whenIdle();
    } while (context.root.pending > 0 || context.core.isBusy);
    context.isStopped = true;
    this.#stopWatching();
    this.#closedAt = this.#driver.now();
    await Promise.all([this.warnOfUnobserved(), this.#driver.close()]);
  }
}

/** Opens the GPUs and starts the CPU workers. An idle runtime does not keep the process alive. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const settings = settingsOf(options);
  const driver = await RealDriver.open(settings);
  return new RealRuntime(new Context(driver.core, driver, settings), driver);
}

/** Destroys one of a runtime's WebGPU devices, so that tests can see what follows the loss of a GPU. */
export function destroyGpu(runtime: Runtime, id: string): void {
  RealRuntime.driverOf(runtime).destroyGpu(id);
}
