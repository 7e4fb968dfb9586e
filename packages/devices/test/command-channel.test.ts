import { once } from "node:events";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import { expect, onTestFinished, test } from "vitest";
import { CommandChannel, MAILBOX_WORDS } from "../src/gpu/command-channel.js";
import { unpackCommand } from "../src/gpu/protocol.js";

const FLAGS = { first: true, follows: false, timed: true, timeout: Infinity };
const launch = (id, dispatches = [7, -1, 2 ** 40]) => ({ type: "launch", id, dispatches, wanted: [3, 64], ...FLAGS });

function ends() {
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  const sender = new CommandChannel(port1);
  const receiver = new CommandChannel(port2, sender.memory);
  /** What the receiver gets, when `batches` are sent while it is spinning. */
  const receive = (...batches) =>
    receiver.spinReceive(() => batches.forEach((batch) => sender.send(batch)))?.map((sent) => unpackCommand(sent));
  return { sender, port: port2, receive };
}

test("a lone launch reaches a thread that is spinning, whole and with no message", () => {
  const { port, receive } = ends();
  expect(receive([launch(1)])).toEqual([launch(1)]);
  expect(receiveMessageOnPort(port)).toBeUndefined();
  expect(receive()).toBeUndefined();
});

test("a launch overtakes no message, and no message overtakes it", () => {
  const { receive } = ends();
  const long = launch(3, Array.from({ length: MAILBOX_WORDS + 1 }).fill(1));
  expect(receive([{ type: "trim" }], [launch(1)])).toEqual([{ type: "trim" }]);
  expect(receive()).toEqual([launch(1)]);
  expect(receive([launch(2)], [long], [launch(4)])).toEqual([launch(2)]);
  expect([receive(), receive(), receive()]).toEqual([[long], [launch(4)], undefined]);
});

test("a real thread that comes and goes gets every launch once, in order", async () => {
  const LAUNCHES = 20_000;
  const { sender, port } = ends();
  const count = new Int32Array(new SharedArrayBuffer(4));
  const module = new URL("../dist/webgpu/command-channel.js", import.meta.url).href;
  const receive = `import(${JSON.stringify(module)}).then(({ CommandChannel }) => {
    const { parentPort, workerData: { port, memory, count } } = require("node:worker_threads");
    const channel = new CommandChannel(port, memory);
    const ids = [];
    channel.listen((sent) => {
      for (let looks; sent; looks = Math.random() * 400, sent = channel.spinReceive(() => --looks > 0)) {
        Atomics.store(count, 0, ids.push(sent[0][0]));
        Atomics.notify(count, 0);
      }
      if (ids.length >= ${LAUNCHES}) parentPort.postMessage(ids);
    });
    parentPort.postMessage("ready");
  })`;
  const workerData = { port, memory: sender.memory, count };
  const thread = new Worker(receive, { eval: true, workerData, transferList: [port] });
  onTestFinished(() => thread.terminate());
  await once(thread, "message");
  for (let id = 0; id < LAUNCHES; id++) {
    // Mostly in step with the thread, as a window is.
    if (id % 5 !== 0)
      for (let seen; (seen = Atomics.load(count, 0)) < id && Atomics.wait(count, 0, seen, 50) === "ok";);
    sender.send([launch(id)]);
  }
  const [ids] = await once(thread, "message");
  expect(ids).toEqual(Array.from({ length: LAUNCHES }, (_, id) => id));
});
