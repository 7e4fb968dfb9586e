import { createHash, timingSafeEqual } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";
import { ChurnMap, messageOf, MillraceError } from "@millrace/base";
import { bytesOf, type LocalBox } from "@millrace/devices";
import type { Access } from "../access.js";
import { receiveBox, sendBox } from "./stream.js";

/** Until it answers, the server says this often that it is still there, so that a client can tell waiting from a cut. */
const SIGN_OF_LIFE_MS = 1000;

export interface Offer {
  readonly box: LocalBox;
  /** A source is fetched with GET, and a target is filled with PUT. */
  readonly role: "source" | "target";
  /** Aborted to withdraw it. */
  readonly signal: AbortSignal;
  /** Called if the box cannot be read or written. */
  failed(error: MillraceError): void;
}

/**
 * An agent's HTTP server. All that a request can name is a ticket: a number that the driver has given to one end of one
 * transfer, or else `/probe`, which sends zeros. It needs the lease's token for that.
 */
export class TileServer {
  #tokenDigest: Buffer | undefined;
  readonly #offers = new ChurnMap<number, Offer>();
  /** Emits each ticket as it is offered. A request may overtake the command that offers its ticket. */
  readonly #offered = new EventEmitter().setMaxListeners(0);
  readonly #server: Server;

  constructor({ cert, key }: Access["pem"]) {
    // A large tile on a slow link may take any time, and clients keep their connections between tiles.
    const options = { requestTimeout: 0, keepAliveTimeout: 0, keepAlive: true, highWaterMark: 2 ** 20 };
    const serve = (request: IncomingMessage, response: ServerResponse): void => {
      this.#serve(request, response).catch(() => request.socket?.destroy());
    };
    this.#server = cert ? createSecureServer({ ...options, cert, key }, serve) : createServer(options, serve);
  }

  /** Resolves with the port. */
  async listen(host: string, port: number): Promise<number> {
    await once(this.#server.listen(port, host), "listening").catch((cause: unknown) => {
      throw new MillraceError("CLUSTER_FAILED", `cannot listen for tiles: ${messageOf(cause)}`, { cause });
    });
    return (this.#server.address() as AddressInfo).port;
  }

  /** Serves only this token from now on, or nobody. Requests that came with an earlier one are cut off. */
  admit(token: string | undefined): void {
    this.#tokenDigest = token === undefined ? undefined : digestOf(`Bearer ${token}`);
    this.#server.closeAllConnections();
  }

  offer(ticket: number, offer: Offer): void {
    this.#offers.set(ticket, offer);
    offer.signal.addEventListener("abort", () => this.#offers.delete(ticket));
    this.#offered.emit(String(ticket), offer);
  }

  close(): void {
    this.admit(undefined);
    this.#server.close();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const answer = (status: number): void => void response.writeHead(status).end();
    const token = this.#tokenDigest;
    if (!token || !timingSafeEqual(token, digestOf(request.headers.authorization ?? ""))) {
      response.setHeader("connection", "close");
      return answer(401);
    }
    if (request.url === "/probe") return pipeline(endlessZeros, response);
    const ticket = Number(/^\/tiles\/(\d{1,15})$/.exec(request.url ?? "")?.[1]);
    if (Number.isNaN(ticket)) return answer(404);

    const signOfLife = setInterval(() => response.headersSent || response.writeProcessing(), SIGN_OF_LIFE_MS);
    response.once("close", () => clearInterval(signOfLife));
    const { box, role, signal, failed } = this.#offers.get(ticket) ?? (await this.#whenOffered(ticket, response));
    if (request.method !== (role === "source" ? "GET" : "PUT")) return answer(405);
    try {
      if (role === "source")
        return await sendBox(box, response.writeHead(200, { "content-length": bytesOf(box) }), signal);
      await receiveBox(request, box, signal);
      answer(204);
    } catch (error) {
      if (error instanceof MillraceError) failed(error);
      response.destroy();
    }
  }

  async #whenOffered(ticket: number, response: ServerResponse): Promise<Offer> {
    const closed = new AbortController();
    response.once("close", () => closed.abort());
    return (await once(this.#offered, String(ticket), closed))[0] as Offer;
  }
}

function* endlessZeros(): Generator<Buffer> {
  for (const zeros = Buffer.alloc(2 ** 18); ;) yield zeros;
}

/** Comparing digests takes the same time whatever a stranger has guessed, and whatever its length. */
function digestOf(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
