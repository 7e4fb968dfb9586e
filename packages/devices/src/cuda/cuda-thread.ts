// The thread that drives all of a runtime's CUDA cards. One thread can, since the driver's calls only queue work. That
// lets the cards share registered memory, and copy from each other's blocks, with no protocol between threads.
import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "@millrace/base";
import { usableAmong } from "../adapters/cuda-cards.js";
import { clockSince } from "../clock.js";
import { Copier } from "../copy/copier.js";
import { Doorbell } from "../doorbell.js";
import { ThreadConnection } from "../gpu/connection.js";
import type { ThreadSetup } from "../gpu/thread-client.js";
import { MAY_SPIN, nextMessage, runThread } from "../gpu/thread-life.js";
import { CardServer } from "./card-server.js";
import type { CardDescription, Context, Driver } from "./driver.js";
import { loadDriver } from "./load-driver.js";
import type { CudaThreadOptions, OpenedCard } from "./open-cards.js";
import { Registrations } from "./registrations.js";
import type { CardRequest } from "./start-thread.js";

/** The thread spins for this long after any news, because waking it can take 0.1 ms, during which a card may be idle. */
const SPIN_MS = MAY_SPIN ? { idle: 2, busy: 5 } : { idle: 0, busy: 0 };
/** If a card is still at work then, it sleeps between polls, for this share of the time since that news, within these bounds. */
const NAP = { share: 1 / 64, leastMs: 0.02, mostMs: 0.5 };
/** The event loop turns at least this often, for the tasks that V8 and Node leave in it. */
const LONGEST_TURN_MS = 1;
/** Reading the clock takes longer than a poll that finds nothing, and leaves garbage, whose collection stalls the cards. */
const POLLS_BETWEEN_CLOCKS = MAY_SPIN ? 64 : 1;

interface NewContext {
  readonly description: CardDescription;
  /** A string says why the driver made none. */
  readonly context: Context | string;
}

/** A runtime may take this thread while the driver is starting, or long after. */
async function openContexts(request: CardRequest): Promise<{ driver: Driver; contexts: NewContext[] }> {
  const driver = await loadDriver();
  const visible = driver.cards();
  const descriptions =
    request === "usable"
      ? usableAmong(visible, driver.version)
      : request.flatMap((asked) => visible.filter(({ uuid }) => uuid === asked));
  const contexts = descriptions.map((description) => {
    try {
      return { description, context: driver.createContext(description.ordinal) };
    } catch (error) {
      return { description, context: messageOf(error) };
    }
  });
  return { driver, contexts };
}

const request = await nextMessage<CardRequest>();
if (request.length === 0) process.exit();
const [opening] = await Promise.allSettled([openContexts(request)]);
const setup = await nextMessage<ThreadSetup & CudaThreadOptions>();
const now = clockSince(setup.epoch);
const doorbell = new Doorbell(setup.ownDoorbell);
const servers: CardServer[] = [];

function poll(): boolean {
  let hasNews = false;
  for (let at = 0; at < servers.length; at++) hasNews = servers[at].poll() || hasNews;
  return hasNews;
}

function pollForAMoment(): boolean {
  for (let polls = 0; polls < POLLS_BETWEEN_CLOCKS; polls++) if (poll()) return true;
  return false;
}

let resume: (() => void) | undefined;
const wake = (): void => resume?.();

async function waitForCommands(): Promise<void> {
  await new Promise<void>((resolve) => {
    resume = resolve;
    doorbell.listen(wake);
    if (poll()) resolve();
  });
  doorbell.silence();
}

/** Polls until every card has been told to close, and has finished. */
async function drive(): Promise<void> {
  for (let newsAt = now(), turnedAt = newsAt; ;) {
    if (pollForAMoment()) newsAt = now();
    const quietMs = now() - newsAt;
    const isBusy = servers.some((server) => server.isBusy);
    if (!isBusy && servers.every((server) => server.isClosing)) return;
    if (!isBusy && quietMs >= SPIN_MS.idle) {
      for (const { card } of servers) card.doChores();
      await waitForCommands();
      newsAt = now();
      continue;
    }
    if (quietMs > SPIN_MS.busy) {
      const napMs = Math.min(NAP.mostMs, Math.max(NAP.leastMs, NAP.share * quietMs));
      if (doorbell.sleep(napMs, poll)) newsAt = now();
    }
    if (servers.some((server) => server.needsTurns) || now() - turnedAt > LONGEST_TURN_MS) {
      await nextTurn();
      turnedAt = now();
    }
  }
}

/** Whether `to` can copy straight from the memory of `from`. Two contexts on one card always can. */
function connect(driver: Driver, to: CardServer, from: CardServer): boolean {
  const [ordinal, peer] = [to, from].map(({ card }) => card.description.ordinal);
  if (ordinal === peer) return to !== from;
  try {
    if (!driver.canAccessPeer(ordinal, peer)) return false;
    to.card.driver.enablePeerAccess(from.card.context);
    return true;
  } catch {
    // A card can have only so many peers. Values then go through the host.
    return false;
  }
}

await runThread(setup, async (stop): Promise<OpenedCard[]> => {
  if (opening.status === "rejected") throw opening.reason;
  const { driver, contexts } = opening.value;
  const { epoch, check } = setup;
  const shared = {
    driver,
    copier: new Copier(setup.copier),
    registrations: new Registrations(),
    servers,
    now,
    epoch,
    check,
  };
  const results = setup.adapters.map((adapter, index) => {
    const at = contexts.findIndex(({ description }) => description.uuid === adapter.card?.uuid);
    if (at < 0) return "the driver no longer offers it";
    const [{ description, context }] = contexts.splice(at, 1);
    if (typeof context === "string") return context;
    try {
      const connection = new ThreadConnection(setup.connections[index], setup.doorbell);
      const server = new CardServer(connection, adapter, description, setup.earlyReads[index], shared, context);
      servers.push(server);
      return server;
    } catch (error) {
      return messageOf(error);
    }
  });
  const opened = results.map((result): OpenedCard => {
    if (typeof result === "string") return { problem: result };
    return {
      place: servers.indexOf(result),
      peers: [...servers.keys()].filter((place) => connect(driver, result, servers[place])),
    };
  });
  // Destroying a context stops its copies, so that is done even if this thread is about to crash.
  void drive()
    .finally(() => Promise.allSettled(servers.map((server) => server.close())))
    .then(stop);
  return opened;
});
