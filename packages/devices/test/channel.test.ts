import { once } from "node:events";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import { expect, onTestFinished, test } from "vitest";
import { Channel, RING_WORDS } from "../src/gpu/channel.js";
import { COMMANDS, REPLIES } from "../src/gpu/codecs.js";

const FLAGS = { first: true, follows: false, timed: true, timeout: Infinity };
const launch = (id, dispatches = [7, -1, 2 ** 40]) => ({ type: "launch", id, dispatches, wanted: [3, 64], ...FLAGS });

function ends(codec = COMMANDS) {
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  const sender = new Channel(port1, codec);
  const receiver = new Channel(port2, codec, sender.memory);
  function carry(...items) {
    for (const item of items) sender.send(item);
    const received = [];
    for (let item; (item = receiver.receive());) received.push(item);
    return received;
  }
  return { sender, receiver, port: port2, carry };
}

test("a launch arrives whole, with no message", () => {
  const { sender, receiver, port } = ends();
  sender.send(launch(1));
  expect(receiveMessageOnPort(port)).toBeUndefined();
  expect([receiver.receive(), receiver.receive()]).toEqual([launch(1), undefined]);
});

test("a contiguous transfer arrives with its offset folded into its address", () => {
  const layout = (from, to) => ({
    runBytes: 40,
    counts: [],
    source: { offset: from, strides: [] },
    target: { offset: to, strides: [] },
  });
  const transfer = (type, address, pin, offsets) => ({
    type,
    id: 5,
    block: { kind: "gpu", id: 2, size: 256 },
    bytes: 40,
    other: { kind: "address", address, pin },
    layout: layout(...offsets),
  });
  expect(ends().carry(transfer("upload", 2 ** 46, 0, [8, 0]), transfer("download", 1000, undefined, [0, 4]))).toEqual([
    transfer("upload", 2 ** 46 + 8, 0, [0, 0]),
    transfer("download", 1004, undefined, [0, 0]),
  ]);
});

test("replies keep their order and their contents, whether they are packed or not", () => {
  const times = { startedAt: 1.5, endedAt: 2.25 };
  const replies = [
    { type: "transferred", id: 0, ...times },
    { type: "refused", id: 4 },
    { type: "launched", id: 1, outcome: "returned", measuredMs: NaN, ...times },
    { type: "launched", id: 2, outcome: "done", measuredMs: NaN, ...times },
    { type: "transferred", id: 3, error: { code: "IO_FAILED", message: "no" }, ...times },
  ];
  expect(ends(REPLIES).carry(...replies)).toEqual(replies);
});

test("a record overtakes no message, and no message overtakes it, even when the ring is full", () => {
  const { carry } = ends();
  const long = (id, words) => launch(id, Array.from({ length: words }).fill(id));
  const commands = [{ type: "trim" }, launch(1), long(2, RING_WORDS), launch(3)];
  commands.push(...[4, 5, 6, 7].map((id) => long(id, RING_WORDS / 4)), launch(8));
  expect(carry(...commands)).toEqual(commands);
  expect(carry(...commands)).toEqual(commands);
});

test("a real thread that comes and goes gets every command once, in order", async () => {
  const COUNT = 20_000;
  const { sender, port } = ends();
  const pause = new Int32Array(new SharedArrayBuffer(4));
  const built = (name) => `import(${JSON.stringify(new URL(`../dist/gpu/${name}.js`, import.meta.url).href)})`;
  const receive = `Promise.all([${built("channel")}, ${built("codecs")}]).then(([{ Channel }, { COMMANDS }]) => {
    const { parentPort, workerData: { port, memory, pause } } = require("node:worker_threads");
    const channel = new Channel(port, COMMANDS, memory);
    const ids = [];
    parentPort.postMessage("ready");
    while (ids.length < ${COUNT}) {
      const command = channel.receive();
      if (command) ids.push(command.id);
      else Atomics.wait(pause, 0, 0, 0.01);
    }
    parentPort.postMessage(ids);
  })`;
  const workerData = { port, memory: sender.memory, pause };
  const thread = new Worker(receive, { eval: true, workerData, transferList: [port] });
  onTestFinished(() => thread.terminate());
  await once(thread, "message");
  for (let id = 0; id < COUNT; id++) sender.send(id % 7 === 0 ? { type: "destroy-block", id } : launch(id));
  const [ids] = await once(thread, "message");
  expect(ids).toEqual(Array.from({ length: COUNT }, (_, id) => id));
});
