import { EventEmitter } from "node:events";
import { record } from "../../src/recording.js";

const DEVICES = [
  { id: "gpu0", name: "Test GPU", workers: 1 },
  { id: "cpu", name: "Test CPU", workers: 2 },
];

/** A recording of events that the test makes up, so that every figure is known beforehand. */
export function scriptedRun({ devices = DEVICES, simulated = false } = {}) {
  const events = new EventEmitter();
  const source = {
    devices,
    stats: () => ({ devices }),
    on(event, listener) {
      events.on(event, listener);
      return () => events.off(event, listener);
    },
  };
  return {
    events,
    recording: record(source, { simulated }),
    task(index, startedAt, endedAt, more = {}) {
      const usual = { id: `task${index}`, kernel: "work", status: "done", device: "gpu0", worker: 0 };
      events.emit("task", { ...usual, index, enteredAt: startedAt, startedAt, endedAt, ...more });
    },
    transfer(from, to, startedAt, endedAt, more = {}) {
      events.emit("transfer", { buffer: "x", bytes: 1024, from, to, startedAt, endedAt, ...more });
    },
    chain(...indices) {
      for (const [place, to] of indices.slice(1).entries()) events.emit("dependency", { from: indices[place], to });
    },
  };
}

/** 100 ms, from 1000: the second upload runs half behind the first kernel, and the download behind none. */
export function prefetchingRun(options = {}) {
  const run = scriptedRun(options);
  run.transfer("host", "gpu0", 1000, 1010, { task: 0 });
  run.task(0, 1010, 1040);
  run.transfer("host", "gpu0", 1030, 1050, { task: 1 });
  run.task(1, 1050, 1090, { kernel: "finish" });
  run.transfer("gpu0", "host", 1090, 1100);
  run.events.emit("memory", { space: "gpu0", inUse: 1024, budget: 4096, at: 1000 });
  run.events.emit("memory", { space: "gpu0", inUse: 2048, budget: 4096, at: 1030 });
  return run;
}

/** Devices named `prefix` and a number, each with a memory space of the same name. */
export function peers(prefix, kind, count = 2) {
  return Array.from({ length: count }, (_, index) => ({ id: `${prefix}${index}`, kind, name: "Peer", workers: 1 }));
}

/** 100 ms: the second device waits for a transfer from the first, and hides 10 ms of it behind another kernel. */
export function directTransferRun(devices) {
  const [sender, receiver] = devices.map(({ id }) => id);
  const run = scriptedRun({ devices });
  run.task(0, 0, 10, { device: sender });
  run.transfer(sender, receiver, 10, 90, { task: 3 });
  run.task(1, 10, 30, { device: sender });
  run.task(2, 50, 60, { device: receiver });
  run.task(3, 90, 100, { device: receiver });
  run.chain(0, 3);
  run.events.emit("memory", { space: receiver, inUse: 1024, budget: Infinity, at: 10 });
  return run;
}
