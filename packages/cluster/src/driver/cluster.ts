import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { deserialize } from "node:v8";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import { messageOf, MillraceError } from "@millrace/base";
import type { Clock, Doorbell } from "@millrace/devices";
import type { LinkGraph } from "@millrace/memory";
import type { Executor } from "@millrace/scheduler";
import type { Access } from "../access.js";
import type { LeaseSettings } from "../agent/lease.js";
import { KEPT_MS } from "../control/channel.js";
import type { AgentStatus } from "../control/roll-call.js";
import type { HostDescription, Report } from "../protocol.js";
import { TileClient } from "../tiles/tile-client.js";
import { AgentLine } from "./agent-line.js";
import type { ControlNews, ControlOrder, ControlSetup } from "./control-thread.js";
import { ModuleFiles } from "./module-files.js";
import type { RemoteExecutor } from "./remote-executor.js";
import { addRemoteHost } from "./remote-host.js";
import { RemoteTransfers } from "./remote-transfers.js";
import { Roster } from "./roster.js";

export interface ClusterSettings extends LeaseSettings {
  readonly access: Access;
  /** How many agents to wait for at the start, and for how long. A server that goes away is waited for as long. */
  readonly agents: number;
  readonly timeout: number;
}

/** What a cluster needs of the runtime that it adds devices to. */
export interface Driver {
  readonly topology: LinkGraph;
  readonly doorbell: Doorbell;
  readonly now: Clock;
  join(executors: readonly Executor[]): void;
  warn(message: string): void;
}

/** An agent that has been hired. It has no executors until it has joined. */
interface Member {
  readonly line: AgentLine;
  /** Set once its devices are open, and its tile server has answered. */
  host?: HostDescription;
  executors: readonly RemoteExecutor[];
}

/** The driver's side of a cluster. Like a back end, it acts only when it is polled. */
export class Cluster {
  readonly #thread: Worker;
  readonly #exited: Promise<unknown>;
  readonly #port: MessagePort;
  readonly #client: TileClient;
  readonly #transfers: RemoteTransfers;
  readonly #roster: Roster;
  readonly #modules = new ModuleFiles();
  /** By instance. */
  readonly #members = new Map<string, Member>();
  readonly #warnedOf = new Set<string>();
  readonly #closing = new AbortController();
  #deferred: (() => void)[] = [];
  /** Set until enough agents have joined. */
  #starting: { resolve(): void; reject(error: MillraceError): void } | undefined;

  constructor(
    private readonly settings: ClusterSettings,
    private readonly driver: Driver,
  ) {
    const { access, agents, timeout } = settings;
    const token = randomBytes(32).toString("base64url");
    const { port1, port2 } = new MessageChannel();
    const patienceMs = Math.min(timeout, KEPT_MS / 2);
    const workerData: ControlSetup = { access, token, patienceMs, port: port2, doorbell: driver.doorbell.memory };
    this.#thread = new Worker(new URL("./control-thread.js", import.meta.url), {
      workerData,
      transferList: [port2],
      execArgv: [],
    });
    this.#exited = once(this.#thread, "exit").catch((error: unknown) =>
      this.#defer(() => this.#failed(messageOf(error))),
    );
    this.#thread.unref();
    this.#port = port1;
    this.#client = new TileClient(access, token);
    this.#transfers = new RemoteTransfers(this.#client, driver.now, this.#defer);
    this.#roster = new Roster(agents, driver.now);
  }

  /** Resolves once enough agents have joined. It must be called before the first poll. */
  async whenReady(): Promise<void> {
    const { agents, timeout, access } = this.settings;
    const ready = new Promise<void>((resolve, reject) => (this.#starting = { resolve, reject }));
    const timer = setTimeout(() => {
      const { available, obstacles } = this.#roster;
      const found = available.length === 0 ? "none" : `only ${available.join(", ")}`;
      const wait = `waited ${timeout / 1000} s for ${agents} ${agents === 1 ? "agent" : "agents"}`;
      this.#failed([`${wait} at ${access.servers.join(", ")}, and found ${found}`, ...obstacles].join("; "));
    }, timeout);
    await ready.finally(() => clearTimeout(timer));
    for (const obstacle of this.#roster.obstacles) this.#warnOf(obstacle);
  }

  /** Reports to the core what has happened. True if anything had. */
  poll(): boolean {
    let hasNews = false;
    for (let received; (received = receiveMessageOnPort(this.#port));)
      hasNews = this.#hear(received.message) || hasNews;
    if (this.#deferred.length === 0) return hasNews;
    for (const action of this.#deferred.splice(0)) action();
    return true;
  }

  flush(): void {
    for (const { line } of this.#members.values()) line.flush();
  }

  trim(): void {
    for (const { line, executors } of this.#members.values()) {
      if (executors.length > 0) line.send({ type: "trim" });
      for (const { space } of executors) space.trim();
    }
  }

  /** Resolves when the agents are free for the next driver. */
  async close(): Promise<void> {
    for (const { line } of this.#members.values()) line.send({ type: "end" });
    this.flush();
    this.#closing.abort();
    this.#client.close();
    this.#order({ type: "close" });
    this.#thread.ref();
    await this.#exited;
    this.#port.close();
  }

  readonly #defer = (action: () => void): void => {
    this.#deferred.push(action);
    this.driver.doorbell.ring();
  };

  #order(order: ControlOrder): void {
    this.#port.postMessage(order);
  }

  /** True if the core may have been told something. */
  #hear(news: ControlNews): boolean {
    const member = "instance" in news ? this.#members.get(news.instance) : undefined;
    switch (news.type) {
      case "received":
        if (member) this.#hearReports(member, news.bytes);
        return true;
      case "lost":
        if (member) this.#lose(member, news.reason);
        return true;
      case "failed":
        this.#failed(news.message);
        return true;
      case "clock":
        member?.line.setClock(news.reading);
        for (const executor of member?.executors ?? []) executor.noteRoundTrip();
        break;
      case "seen":
        this.#noteSeen(news.status);
        break;
      case "hired":
        this.#greet(news.instance);
        break;
      case "declined": {
        const { name } = this.#roster.statusOf(news.instance);
        this.#roster.release(news.instance, news.fault);
        if (news.fault !== undefined) this.#failedToJoin(`${name} could not join: ${news.fault}`);
        break;
      }
      case "warning":
        this.driver.warn(news.message);
    }
    return false;
  }

  #noteSeen(status: AgentStatus): void {
    const roster = this.#roster;
    roster.noteSeen(status);
    if (!this.#starting) this.#warnOf(roster.lastingObstacleOf(status));
    else if (!roster.hasEnough && this.#members.size > 0) {
      // Another driver has taken some of the agents meanwhile. If both kept theirs, neither would ever have enough.
      for (const member of this.#members.values()) this.#dismiss(member, "too few others were free", false);
      roster.pause();
    }
    for (const { instance } of roster.choose(this.#starting !== undefined)) this.#order({ type: "hire", instance });
  }

  #warnOf(obstacle: string | undefined): void {
    if (obstacle === undefined || this.#warnedOf.has(obstacle)) return;
    this.#warnedOf.add(obstacle);
    this.driver.warn(`An agent is left out: ${obstacle}.`);
  }

  #greet(instance: string): void {
    const { check, workerImports } = this.settings;
    // Posting a view would copy all of the memory that it is cut from.
    const post = (bytes: Uint8Array): void => this.#order({ type: "send", instance, bytes: new Uint8Array(bytes) });
    const line = new AgentLine(this.#roster.statusOf(instance), this.driver.now, this.#modules, post);
    this.#members.set(instance, { line, executors: [] });
    line.send({ type: "open", check, imports: workerImports.map((url) => line.sendModule(url)) });
    line.flush();
  }

  #hearReports(member: Member, bytes: Uint8Array): void {
    const { line } = member;
    const now = this.driver.now();
    for (const report of deserialize(bytes) as Report[]) {
      if (line.endReason !== undefined) return;
      if ("device" in report) member.executors[report.device].hear(report, now);
      else if (report.type === "transferred") this.#transfers.hear(line, report, now);
      else if (report.type === "printed") process[report.stream].write(report.chunk);
      else if (report.type === "opened") this.#admit(member, report.host);
      else if (member.executors.length === 0) this.#lose(member, "it is shutting down");
      else
        cpuOf(member).listener.leaving(() =>
          this.#defer(() => this.#lose(member, "it has handed its work over", false)),
        );
    }
  }

  /** An agent joins only if its tile server can be reached, so that a wrong address shows before any task needs it. */
  #admit(member: Member, host: HostDescription): void {
    this.#client.probe(member.line.status.address, this.#closing.signal).then(
      (bytesPerMs) =>
        this.#defer(() => {
          member.line.bytesPerMs = bytesPerMs;
          member.host = host;
          this.#joinThoseReady();
        }),
      (error: unknown) =>
        this.#defer(() => this.#lose(member, `${messageOf(error)}. See its --listen and --advertise`)),
    );
  }

  /** The first agents join together, so that their devices are listed in the same order in every run. */
  #joinThoseReady(): void {
    const ready = [...this.#members.values()].filter(({ host, executors }) => host && executors.length === 0);
    if (this.#starting && ready.length < this.settings.agents) return;
    ready.sort((a, b) => a.line.status.name.localeCompare(b.line.status.name, "en", { numeric: true }));
    for (const member of ready) this.#join(member, member.host as HostDescription);
    this.#starting?.resolve();
    this.#starting = undefined;
  }

  #join(member: Member, host: HostDescription): void {
    const { driver } = this;
    const { line } = member;
    const peers = [...this.#members.values()].flatMap((each) => (each.executors.length > 0 ? each.line : []));
    const unreachable = (reason: string): void => this.#lose(member, reason);
    member.executors = addRemoteHost(line, host, { ...driver, transfers: this.#transfers, peers, unreachable });
    driver.join(member.executors);
    for (const warning of host.warnings) driver.warn(`${line.status.name}: ${warning}`);
  }

  /** From here on nothing is sent to the agent, and nothing that it says or has said is read. */
  #dismiss({ line }: Member, reason: string, isFault: boolean): void {
    const { instance } = line.status;
    line.endReason = reason;
    this.#members.delete(instance);
    this.#roster.release(instance, isFault ? reason : undefined);
    this.#order({ type: "dismiss", instance, reason: `the driver has let it go, since ${reason}` });
  }

  #lose(member: Member, reason: string, isFault = true): void {
    const { line, executors } = member;
    const { name } = line.status;
    if (line.endReason !== undefined) return;
    this.#dismiss(member, reason, isFault);
    if (executors.length === 0) return this.#failedToJoin(`${name} could not join: ${reason}`);
    cpuOf(member).listener.lost(reason);
    this.#transfers.failAllOf(line);
    for (const executor of executors) executor.returnAll(this.driver.now());
  }

  /** At the start, it is no use waiting for an agent that was there and has failed, unless others can take its place. */
  #failedToJoin(message: string): void {
    if (!this.#starting) this.driver.warn(message);
    else if (!this.#roster.hasEnough) this.#failed(message);
  }

  #failed(message: string): void {
    this.#starting?.reject(new MillraceError("CLUSTER_FAILED", message));
    for (const member of this.#starting ? [] : this.#members.values()) this.#lose(member, message);
  }
}

/** The CPU works in the host's memory, so what happens to the whole host is told through it. */
function cpuOf({ executors }: Member): RemoteExecutor {
  return executors.find(({ label }) => label.kind === "cpu") as RemoteExecutor;
}
