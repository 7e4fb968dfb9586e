import { spawn } from "node:child_process";
import { once } from "node:events";

/** Kills the program when its standard input ends, so that it cannot outlive a harness that is itself killed. */
const TIED_TO_INPUT =
  'exec 3<&0; "$@" </dev/null & program=$!; { read -r _ <&3; kill -9 $program; } >/dev/null 2>&1 & wait $program';

/** Programs that run beside a workload. */
export class Processes {
  readonly #stops: (() => Promise<unknown>)[] = [];

  /** Resolves with the match once the program has printed `ready`. */
  start(command: readonly string[], ready: RegExp): Promise<RegExpExecArray> {
    const child = spawn("sh", ["-c", TIED_TO_INPUT, "sh", ...command], {
      env: { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` },
    });
    const closed = once(child, "close");
    this.#stops.push(() => (child.stdin.destroy(), closed));
    return new Promise((resolve, reject) => {
      let output = "";
      for (const stream of [child.stdout, child.stderr]) {
        stream.on("data", (text: Buffer) => {
          const match = ready.exec((output += text.toString()));
          if (match) resolve(match);
        });
      }
      closed.then(() => reject(new Error(`${command.join(" ")} has ended: ${output.trim()}`)), reject);
    });
  }

  async stop(): Promise<void> {
    await Promise.allSettled(this.#stops.splice(0).map((stop) => stop()));
  }
}
