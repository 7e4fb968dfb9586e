import { once } from "node:events";
import http, { type ClientRequest, type IncomingMessage } from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, MillraceError } from "@millrace/base";
import { bytesOf, type LocalBox } from "@millrace/devices";
import { type Access, isLoopback } from "../access.js";
import { receiveBox, sendBox } from "./stream.js";

/** The waits before each attempt. They outlast the time that it takes to notice that an agent has been killed. */
const ATTEMPTS_MS = [0, 0, 500, 1500];
/** An attempt is given up after this many seconds without a byte. A server that waits says so every second. */
const SILENT_SECONDS = 4;
/** More connections to one machine would only make each tile arrive later. */
const CONNECTIONS = 4;

/**
 * Moves tiles to and from agents' tile servers. Its methods reject with `DEVICE_LOST` if the server cannot be reached,
 * and with another code if the local box is at fault.
 */
export class TileClient {
  readonly #pools: Readonly<Record<string, http.Agent>>;

  constructor(
    private readonly access: Access,
    private readonly token: string,
  ) {
    const options = { keepAlive: true, maxSockets: CONNECTIONS };
    this.#pools = { "http:": new http.Agent(options), "https:": new https.Agent({ ...options, ca: access.pem.ca }) };
  }

  /** Resolves if the server can be reached, and accepts the token. */
  probe(address: string, signal: AbortSignal): Promise<void> {
    return this.#exchange(new URL("/", address), {}, signal, async (request) => {
      (await responseTo(request.end())).resume();
    });
  }

  pull(address: string, ticket: number, box: LocalBox, signal: AbortSignal): Promise<void> {
    return this.#exchange(new URL(`/tiles/${ticket}`, address), {}, signal, async (request) =>
      receiveBox(await responseTo(request.end()), box, signal),
    );
  }

  push(address: string, ticket: number, box: LocalBox, signal: AbortSignal): Promise<void> {
    const put = { method: "PUT", headers: { "content-length": bytesOf(box) } };
    return this.#exchange(new URL(`/tiles/${ticket}`, address), put, signal, async (request) => {
      // If both fail, the error of sending says more: it may be the box's.
      const results = await Promise.allSettled([
        sendBox(box, request, signal),
        responseTo(request).then(
          (response) => response.resume(),
          (error: Error) => Promise.reject(request.destroy(error) && error),
        ),
      ]);
      for (const result of results) if (result.status === "rejected") throw result.reason;
    });
  }

  close(): void {
    for (const pool of Object.values(this.#pools)) pool.destroy();
  }

  async #exchange(
    url: URL,
    options: { readonly method?: string; readonly headers?: http.OutgoingHttpHeaders },
    signal: AbortSignal,
    use: (request: ClientRequest) => Promise<void>,
  ): Promise<void> {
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

async function responseTo(request: ClientRequest): Promise<IncomingMessage> {
  const [response] = (await once(request, "response")) as [IncomingMessage];
  if (response.statusCode === 200 || response.statusCode === 204) return response;
  throw new Error(response.statusCode === 401 ? "it refused the token" : `it answered ${response.statusCode}`);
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
