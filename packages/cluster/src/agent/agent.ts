import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { invalid, messageOf, MillraceError, show } from "@millrace/base";
import type { DeviceInfo } from "@millrace/scheduler";
import type { Msg, NatsConnection } from "@nats-io/transport-node";
import { type Access, accessOf, type AccessOptions, hostnameOf } from "../access.js";
import { connectToNats, relayServerErrors } from "../control/connect.js";
import { type AgentStatus, type Hire, recordIn } from "../control/roll-call.js";
import { hireSubject, ROLL_CALL } from "../control/subjects.js";
import { VERSION } from "../protocol.js";
import { TileServer } from "../tiles/tile-server.js";
import { addressesOf } from "./addresses.js";
import { type AgentHardware, Lease, type LeaseSettings } from "./lease.js";

export interface AgentOptions extends AccessOptions {
  /** By default, the first part of the machine's name. */
  readonly name?: string;
  /** The tile server's `HOST` or `HOST:PORT`. By default a free port of loopback. */
  readonly listen?: string;
  /** Where other machines reach that, if it differs. */
  readonly advertise?: string;
  openHardware(settings: LeaseSettings): Promise<AgentHardware>;
  log(message: string): void;
}

/** A server and its agents are often started together, so an agent waits a little for one that refuses connections. */
const STARTING = { attempts: 40, everyMs: 250 };

/** Offers this machine's memory, disk and devices to one driver after another. It decides nothing. */
export class Agent {
  /** Resolves once it has drained, and rejects if the server shuts it out. */
  readonly ended: Promise<void>;
  #lease: Lease | undefined;
  #isDraining = false;
  #becameFree: (() => void) | undefined;

  static async start(options: AgentOptions): Promise<Agent> {
    const name = checkName(options.name ?? hostname().split(".")[0]);
    const given = accessOf(options);
    const { listen, advertise, isExposed } = addressesOf(given, options.listen, options.advertise);
    const access = { ...given, needsAuthentication: given.needsAuthentication || isExposed };
    const devices = await surveyDevices(name, options);
    const server = newTileServer(access);
    const port = await server.listen(hostnameOf(listen), Number(listen.port));
    try {
      const address = `${access.pem.cert ? "https" : "http"}://${advertise.hostname}:${advertise.port || port}`;
      const status = { instance: randomUUID(), name, version: VERSION, address, devices };
      const connection = await connectPatiently(access, options.log);
      const agent = new Agent(status, connection, access, server, options);
      await connection.flush();
      return agent;
    } catch (error) {
      server.close();
      throw error;
    }
  }

  private constructor(
    readonly status: Omit<AgentStatus, "isBusy">,
    private readonly connection: NatsConnection,
    private readonly access: Access,
    private readonly server: TileServer,
    private readonly options: AgentOptions,
  ) {
    const answer = (subject: string, answerTo: (message: Msg) => unknown): void => {
      connection.subscribe(subject, {
        callback: (error, message) => void (error || message.respond(JSON.stringify(answerTo(message)))),
      });
    };
    answer(ROLL_CALL, () => ({ ...status, isBusy: this.#isBusy }));
    answer(hireSubject(status.instance), (message) => this.#accept(recordIn(message)));
    void relayServerErrors(connection, options.log);
    this.ended = connection.closed().then(async (error) => {
      await this.#whenFree();
      server.close();
      if (error) throw new MillraceError("CLUSTER_FAILED", `the NATS server closed the connection: ${error.message}`);
    });
  }

  /** Lets running tasks end, hands over what only this machine has, and then stops. */
  async drain(): Promise<void> {
    if (this.#isDraining) return;
    this.#isDraining = true;
    this.#lease?.leave();
    await this.#whenFree();
    // The goodbye should get out, but not at any price.
    await Promise.race([this.connection.flush().catch(() => {}), sleep(1000, undefined, { ref: false })]);
    await this.connection.close();
  }

  get #isBusy(): boolean {
    return this.#lease !== undefined || this.#isDraining;
  }

  #whenFree(): Promise<void> | undefined {
    const earlier = this.#becameFree;
    return this.#lease && new Promise((resolve) => (this.#becameFree = () => (earlier?.(), resolve())));
  }

  #accept(hire: Partial<Hire> | undefined): boolean | string {
    const { connection, access, server, options } = this;
    if (this.#isBusy || !isHire(hire)) return false;
    const ended = (reason: string): void => {
      this.#lease = undefined;
      options.log(`The job is over: ${reason}.`);
      this.#becameFree?.();
    };
    try {
      this.#lease = new Lease(hire, { connection, access, server, openHardware: options.openHardware, ended });
      options.log("A job has started.");
    } catch (error) {
      options.log(`Cannot take a job: ${messageOf(error)}`);
      return messageOf(error);
    }
    return true;
  }
}

function isHire(hire: Partial<Hire> | undefined): hire is Hire {
  return /^[\w-]+$/.test(hire?.lease ?? "") && typeof hire?.token === "string" && typeof hire.patienceMs === "number";
}

/** `on` takes an agent's name, so that must not be able to mean anything else. */
function checkName(name: string): string {
  if (/^[\p{L}\p{N}_.-]{1,64}$/u.test(name) && !/^(?:cpu|gpu\d*|host|disk)$/.test(name)) return name;
  throw invalid(
    `an agent cannot be called ${show(name)}: give --name up to 64 letters, digits, dots, hyphens and underscores,` +
      " and no name of a device",
  );
}

function newTileServer({ pem }: Access): TileServer {
  try {
    return new TileServer(pem);
  } catch (error) {
    throw invalid(`cannot use the TLS certificate and key: ${messageOf(error)}`);
  }
}

/** Opens the devices once, so that a wrong flag is found now, and a listing need not disturb a job. */
async function surveyDevices(agent: string, { openHardware, log }: AgentOptions): Promise<DeviceInfo[]> {
  const hardware = await openHardware({ check: false, workerImports: [] });
  for (const warning of hardware.warnings) log(warning);
  const devices = hardware.executors.map(({ label, traits: { lanes: workers, hasF64 }, space: { budget } }) =>
    Object.assign({}, label, { id: `${agent}/${label.id}`, agent, workers, budget, hasF64 }),
  );
  await hardware.close();
  return devices;
}

async function connectPatiently(access: Access, log: (message: string) => void): Promise<NatsConnection> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await connectToNats(access, "agent");
    } catch (error) {
      if (attempt === STARTING.attempts || !messageOf(error).endsWith("connection refused")) throw error;
      if (attempt === 1) log(`Waiting for the NATS server at ${access.servers.join(", ")}.`);
      await sleep(STARTING.everyMs);
    }
  }
}
