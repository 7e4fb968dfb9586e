// The model of the driver must notice the mistakes that it is there to find.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ModelDriver, readCounts } from "../../../test/support/cuda/model-driver.js";

const STORE = `.version 7.0
.target sm_60
.address_size 64
.visible .entry store(.param .u64 word) {
  .reg .u64 %at;
  .reg .u32 %x;
  ld.param.u64 %at, [word];
  mov.u32 %x, 1;
  st.global.u32 [%at], %x;
  ret;
}`;

function machine(options = {}) {
  const driver = new ModelDriver({ cards: 2, expectsBrokenRules: true, ...options });
  const context = driver.createContext(0);
  const [a, b] = [driver.createStream(), driver.createStream()];
  const host = new Uint32Array(new SharedArrayBuffer(64));
  const [card, at, module] = [driver.allocate(64), driver.addressOf(host.buffer), driver.loadModule(STORE)];
  driver.register(at, 64);
  const copy = (to, from, stream, more) =>
    driver.copy({ to, toPitch: 16, from, fromPitch: 16, rowBytes: 4, rows: 1, ...more }, stream);
  function store(address, stream, bytes = 8) {
    const values = new DataView(new SharedArrayBuffer(16));
    values.setBigUint64(0, BigInt(address), true);
    driver.launch(driver.entryOf(module, "store"), { grid: [1], block: [1], sharedBytes: 0 }, values, bytes, stream);
  }
  function finish(...streams) {
    for (const stream of streams) {
      const event = driver.createEvent(false);
      driver.record(event, stream);
      while (!driver.isDone(event));
    }
  }
  return { driver, context, a, b, host, card, at, module, copy, store, finish };
}

test("runs nothing until it is asked, and gives new memory garbage", () => {
  const { a, host, card, at, copy, finish } = machine();
  copy(at, card, a);
  expect(host[0]).toBe(0);
  finish(a);
  expect(new Float32Array(host.buffer)[0]).toBeNaN();
});

test.each([1, 2, 3, 4, 5, 6])("finds a missing wait in whichever order the streams run, with seed %i", (seed) => {
  const { a, b, card, at, copy, store, finish } = machine({ seed });
  store(card, a);
  copy(at, card, b);
  expect(() => finish(a, b)).toThrow(/(store writes.*download reads|download reads.*store writes).*no event orders/);
});

test("lets streams share what they only read, interleave their rows, and rely on what the host has seen", () => {
  const { a, b, host, card, at, copy, store, finish } = machine();
  store(card, a);
  finish(a);
  copy(at, card, a, { rows: 4 });
  copy(at + 4, card, b, { rows: 4 });
  store(card + 4, b);
  finish(a, b);
  expect([...host.subarray(0, 3)]).toEqual([1, 1, 0]);
});

test.each([
  [
    "no event orders",
    (m) => [m.copy(m.at, m.card, m.a, { rows: 4 }), m.copy(m.at + 32, m.card, m.b), m.finish(m.a, m.b)],
  ],
  ["stream is of another context", (m) => [m.driver.createContext(1), m.copy(m.at, m.card, m.a)]],
  ["another context's memory", (m) => [m.driver.createContext(1), m.copy(m.at, m.card, m.driver.createStream())]],
  ["in the wrong context", (m) => [m.driver.createContext(1), m.driver.unregister(m.at)]],
  ["no context is current", (m) => [m.driver.destroyContext(m.context), m.driver.allocate(4)]],
  ["no living context", (m) => [m.driver.destroyContext(m.context), m.driver.useContext(m.context)]],
  ["neither allocated nor registered", (m) => [m.driver.unregister(m.at), m.copy(m.at, m.card, m.a)]],
  ["neither allocated nor registered", (m) => [m.driver.free(m.card), m.copy(m.at, m.card, m.a)]],
  ["released while a download", (m) => [m.copy(m.at, m.card, m.a), m.driver.unregister(m.at)]],
  ["unloaded while the kernel store", (m) => [m.store(m.card, m.a), m.driver.unloadModule(m.module)]],
  ["takes 8 bytes of parameters", (m) => m.store(m.card, m.a, 12)],
])("reports a broken rule: %s", (rule, misuse) => {
  expect(() => misuse(machine())).toThrow(new RegExp(`^A rule of the CUDA driver was broken: .*${rule}`));
});

test("spoils only the context whose kernel faults", () => {
  const { driver, a, card, store, finish } = machine({ faultAfterLaunches: 1 });
  store(card, a);
  finish(a);
  store(card, a);
  expect(() => finish(a)).toThrow("ILLEGAL_ADDRESS");
  driver.createContext(1);
  expect(driver.allocate(4)).toBeGreaterThan(0);
});

test("keeps to its limits, and counts its calls", () => {
  const folder = mkdtempSync(join(tmpdir(), "millrace-model-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const log = join(folder, "calls");
  const { driver, card, at } = machine({ log, memoryBytes: 100, registerLimit: 100 });
  expect(() => driver.allocate(64)).toThrow("OUT_OF_MEMORY");
  expect(() => driver.register(at + 64, 64)).toThrow("OUT_OF_MEMORY");
  driver.free(card);
  driver.allocate(100);
  const { allocate, free, copyPeer } = readCounts(log);
  expect([allocate, free.calls, copyPeer.bytes]).toEqual([{ calls: 2, bytes: 164 }, 1, 0]);
});
