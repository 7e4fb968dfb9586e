// Orders of events that are rare with real threads. The cards' thread is played by hand, on the model of the driver.
import { defineKernel } from "@millrace/library";
import { expect, onTestFinished, test, vi } from "vitest";
import { ModelDriver } from "../../../test/support/cuda/model-driver.js";
import { Copier } from "../../devices/src/copy/copier.js";
import { CardServer } from "../../devices/src/cuda/card-server.js";
import { DriverError, Status } from "../../devices/src/cuda/driver.js";
import { Registrations } from "../../devices/src/cuda/registrations.js";
import { dispatchOf } from "../../devices/src/gpu/dispatch.js";
import { affine, KiB, slot } from "./support.js";

const BLOCK = { kind: "gpu", id: 0, size: 256 };
const transfer = (other) => ({ type: "upload", id: 0, block: BLOCK, bytes: 4, other });
const FILL = transfer({ kind: "fill", pattern: [0, 0] });

function launch({ program }, options = {}) {
  const job = { operands: [{ bytes: 4, shape: [1] }], replicas: [{ store: BLOCK }], params: [1, 1] };
  const flags = { first: true, follows: false, timed: false, timeout: Infinity, wanted: [] };
  return [
    { type: "program", program },
    { type: "launch", id: 1, dispatches: dispatchOf(program, job, [1]), ...flags, ...options },
  ];
}

function openCards(model = {}) {
  const driver = new ModelDriver({ cards: 2, ...model }, DriverError);
  const clock = { ms: 0 };
  const copier = new Copier({ queue: undefined, client: 0 });
  const shared = { driver, copier, registrations: new Registrations(), servers: [], now: () => clock.ms };
  const cards = driver.cards().map((description) => {
    const [commands, replies] = [[], []];
    const reply = (each) => each.type === "compiled" || replies.push(each);
    const connection = { receive: () => commands.shift(), reply };
    const server = new CardServer(connection, {}, description, new SharedArrayBuffer(KiB), shared);
    shared.servers.push(server);
    onTestFinished(() => server.close());
    return {
      replies,
      /** Gives the card these commands, before any of its work can end. */
      send(...more) {
        const isDone = vi.spyOn(driver, "isDone").mockReturnValue(false);
        for (commands.push(...more); commands.length > 0;) server.poll();
        isDone.mockRestore();
      },
      finish() {
        while (server.isBusy) server.poll();
      },
      poll: () => server.poll(),
    };
  });
  return { driver, clock, cards };
}

test.each(["before", "during"])("a kernel does not run if its input's card is lost %s the copy", (moment) => {
  const [source, target] = openCards().cards;
  source.send(FILL);
  source.finish();
  if (moment === "before") source.send({ type: "close" });
  target.send(transfer({ kind: "peer", card: 0, block: BLOCK }), ...launch(affine));
  source.send({ type: "close" });
  target.finish();
  expect(target.replies).toMatchObject([{ error: { code: "DEVICE_LOST" } }, { outcome: "returned" }]);
});

test("a card outlives a peer whose fault it is the first to meet", () => {
  const { driver, cards } = openCards();
  const [source, target] = cards;
  source.send(FILL);
  source.finish();
  vi.spyOn(driver, "copyPeer").mockImplementation(() => {
    throw new DriverError("an illegal memory access", Status.ILLEGAL_ADDRESS);
  });
  target.send(transfer({ kind: "peer", card: 0, block: BLOCK }));
  target.finish();
  expect(source.replies.at(-1)).toEqual({ type: "lost", message: "an illegal memory access" });
  expect(target.replies).toMatchObject([{ type: "transferred", error: { code: "DEVICE_LOST" } }]);
});

test.each([false, true])("a kernel is overdue only if it is seen running after its limit (%s)", (isRunning) => {
  const { driver, clock, cards } = openCards();
  const [card] = cards;
  card.send(FILL, ...launch(affine, { timeout: 10 }));
  clock.ms += 100;
  const isDone = vi.spyOn(driver, "isDone").mockReturnValue(false);
  card.poll();
  // The fill ends, and the kernel starts.
  isDone.mockReturnValueOnce(true).mockReturnValueOnce(true);
  card.poll();
  clock.ms += 100;
  if (isRunning) card.poll();
  isDone.mockReturnValue(true);
  card.poll();
  expect(card.replies.map(({ type }) => type)).toEqual(["transferred", ...(isRunning ? ["overdue"] : []), "launched"]);
});

test("a sum that finds no room for its table fails, since trying again would never end", () => {
  const [card] = openCards({ cards: [{ freeBytes: 4 * KiB }] }).cards;
  const buffers = { total: slot("accumulate", "f32") };
  const wgsl = "@compute @workgroup_size(1) fn main() { accumulate_total(0, 1.0); }";
  card.send(FILL, ...launch(defineKernel({ name: "sum", buffers, gpu: { workgroups: [1], wgsl } })));
  card.finish();
  expect(card.replies.at(-1).outcome).toMatchObject({ code: "OUT_OF_MEMORY" });
});
