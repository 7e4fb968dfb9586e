import { once } from "node:events";
import http, { type ClientRequest, type IncomingMessage } from "node:http";
import https from "node:https";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, MillraceError } from "@millrace/base";
import { bytesOf, type LocalBox } from "@millrace/devices";
import { type Access, isLoopback } from "../access.js";
import { receiveBox, sendBox } from "./stream.js";

/** The waits before each attempt. They outlast the time that it takes to notice that an agent has been killed. */
const ATTEMPTS_MS = [0, 0, 500, 1500];
/** An attempt is given up after this many seconds without a byte. A server that waits says so every second. */
const SILENT_SECONDS = 4;
/** More connections to one machine would only make each tile arrive later, and fill the queues that commands wait in. */
const CONNECTIONS = 2;
/** A probe is timed for `ms`, after the connection has had `warmUpMs` to come up to speed. */
const PROBE = { warmUpMs: 10, ms: 20 };

/**
 * Moves tiles to and from agents' tile servers. Its methods reject with `DEVICE_LOST` if the server cannot be reached,
 * and with another code if the local box is at fault.
 */
export class TileClient {
  readonly #pools: Readonly<Record<string, http.Agent>>;
  #probing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly access: Access,
    private readonly token: string,
  ) {
    const options = {
      keepAlive: true,
      maxSockets: CONNECTIONS,
      onread: { buffer: Buffer.alloc(2 ** 20), callback: passOn },
    };
    this.#pools = { "http:": new http.Agent(options), "https:": new https.Agent({ ...options, ca: access.pem.ca }) };
  }

  /** Resolves with the link's speed, in bytes a millisecond, if the server can be reached and accepts the token. */
  probe(address: string, signal: AbortSignal): Promise<number> {
    // Two probes at once would share this machine's link.
    const speed = this.#probing.then(() =>
      this.#exchange(new URL("/probe", address), {}, signal, async (request) =>
        speedOf(await responseTo(request.end())),
      ),
    );
    this.#probing = speed.catch(() => {});
    return speed;
  }

  pull(address: string, ticket: number, box: LocalBox, signal: AbortSignal): Promise<void> {
    return this.#exchange(new URL(`/tiles/${ticket}`, address), {}, signal, async (request) =>
      receiveBox(await responseTo(request.end()), box, signal),
    );
  }

  push(address: string, ticket: number, box: LocalBox, signal: AbortSignal): Promise<void> {
    const put = { method: "PUT", headers: { "content-length": bytesOf(box) } };
    return this.#exchange(new URL(`/tiles/${ticket}`, address), put, signal, async (request) => {
      const [, response] = await Promise.all([sendBox(box, request, signal), responseTo(request)]);
      response.resume();
    });
  }

  close(): void {
    for (const pool of Object.values(this.#pools)) pool.destroy();
  }

  async #exchange<T>(
    url: URL,
    options: { readonly method?: string; readonly headers?: http.OutgoingHttpHeaders },
    signal: AbortSignal,
    use: (request: ClientRequest) => Promise<T>,
  ): Promise<T> {
    const unreachable = (reason: string): MillraceError =>
      new MillraceError("DEVICE_LOST", `no tiles get through to ${url.origin}: ${reason}`);
    if (url.protocol !== "https:" && !isLoopback(url) && !this.access.insecure)
      throw unreachable("it has no TLS, and --insecure was not given here");
    const headers = { ...options.headers, authorization: `Bearer ${this.token}` };
    let failure: unknown;
    for (const delayMs of ATTEMPTS_MS) {
      if (delayMs > 0) await sleep(delayMs, undefined, { signal });
      signal.throwIfAborted();
      const { request: open } = url.protocol === "https:" ? https : http;
      const request = open(url, { ...options, headers, agent: this.#pools[url.protocol], signal });
      // `use` hears of every error that matters. One that comes after it has ended must not crash the process.
      request.on("error", () => {});
      const watchdog = cutWhenSilent(request);
      try {
        return await use(request);
      } catch (error) {
        request.destroy();
        if (error instanceof MillraceError) throw error;
        failure = error;
      } finally {
        clearInterval(watchdog);
      }
    }
    throw unreachable(messageOf(failure));
  }
}

/**
 * Sockets read into one buffer, which the HTTP parser copies from at once. A new buffer for each read would double the garbage.
 */
function passOn(this: Socket, length: number, buffer: Uint8Array): boolean {
  this.emit("data", buffer.subarray(0, length));
  return true;
}

async function responseTo(request: ClientRequest): Promise<IncomingMessage> {
  const [response] = (await once(request, "response")) as [IncomingMessage];
  if (response.statusCode === 200 || response.statusCode === 204) return response;
  throw new Error(response.statusCode === 401 ? "it refused the token" : `it answered ${response.statusCode}`);
}

async function speedOf(zeros: IncomingMessage): Promise<number> {
  const openedAt = performance.now();
  let [since, bytes] = [openedAt, 0];
  for await (const { length } of zeros as AsyncIterable<Buffer>) {
    const now = performance.now();
    if (since - openedAt < PROBE.warmUpMs) since = now;
    else bytes += length;
    if (now - since >= PROBE.ms) return bytes / (now - since);
  }
  throw new Error("its answer ended too soon");
}

/** Node's own timeout would also fire when the program has merely kept this thread busy. This one counts ticks. */
function cutWhenSilent(request: ClientRequest): NodeJS.Timeout {
  let [bytes, silentSeconds] = [0, 0];
  return setInterval(() => {
    const { socket } = request;
    if (!socket) return;
    const total = socket.bytesRead + socket.bytesWritten;
    silentSeconds = total === bytes ? silentSeconds + 1 : 0;
    bytes = total;
    if (silentSeconds >= SILENT_SECONDS) request.destroy(new Error(`it was silent for ${SILENT_SECONDS} s`));
  }, 1000).unref();
}
