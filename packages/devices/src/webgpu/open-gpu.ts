import { messageOf } from "@millrace/base";
import type { Clock } from "../clock.js";
import type { Reply } from "../gpu/protocol.js";

/** An open device, and the work on its thread that must end before the thread may. */
export class OpenGpu {
  isLost = false;
  /** Called whenever the last tracked work has ended. */
  onIdle: (() => void) | undefined;
  /** When work was last tracked or submitted. Polling slows down as this recedes. */
  lastWorkAt = 0;
  #unfinished = 0;

  constructor(
    readonly device: GPUDevice,
    readonly now: Clock,
    readonly reply: (reply: Reply) => void,
  ) {
    device.addEventListener("uncapturederror", (event) => {
      event.preventDefault();
      // An error outside every scope means that some copy or clear did not happen, so no data on the device can be
      // trusted.
      this.lose((event as GPUUncapturedErrorEvent).error.message);
    });
  }

  lose(message: string): void {
    if (this.isLost) return;
    this.isLost = true;
    this.reply({ type: "lost", message });
  }

  /** Every WebGPU promise must be part of tracked work: a thread that ends with one pending aborts the process. */
  track(work: Promise<unknown>): void {
    this.#unfinished++;
    this.lastWorkAt = this.now();
    work.then(this.#finished, (error: unknown) => {
      this.lose(messageOf(error));
      this.#finished();
    });
  }

  async drained(): Promise<void> {
    if (this.#unfinished > 0) await new Promise<void>((resolve) => (this.onIdle = resolve));
  }

  submit(record?: (encoder: GPUCommandEncoder) => void, encoder = this.device.createCommandEncoder()): void {
    record?.(encoder);
    this.device.queue.submit([encoder.finish()]);
    this.lastWorkAt = this.now();
  }

  readonly #finished = (): void => {
    if (--this.#unfinished === 0) this.onIdle?.();
  };
}
