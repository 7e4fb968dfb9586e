// What the CUDA back end relies on. It runs on the model, and on the real driver where there is a card.
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { ModelDriver } from "../../../test/support/cuda/model-driver.js";
import { DriverError, Status } from "../src/cuda/driver.js";
import { openDriver } from "../src/cuda/native-driver.js";

/** Adds `amount` to one word for each thread. Its parameters have a gap, and do not end on a multiple of 8. */
const ADD = `.version 7.0
.target sm_60
.address_size 64
.visible .entry add(.param .u32 first, .param .u64 words, .param .u32 amount) {
  .reg .u32 %i, %x, %y;
  .reg .u64 %at, %offset;
  ld.param.u32 %x, [first];
  mov.u32 %i, %tid.x;
  add.u32 %i, %i, %x;
  ld.param.u64 %at, [words];
  mul.wide.u32 %offset, %i, 4;
  add.u64 %at, %at, %offset;
  ld.global.u32 %x, [%at];
  ld.param.u32 %y, [amount];
  add.u32 %x, %x, %y;
  st.global.u32 [%at], %x;
  ret;
}`;

function realDriver() {
  try {
    return openDriver();
  } catch (error) {
    if (error.status === Status.NOT_FOUND || error.status === Status.NO_DEVICE) return undefined;
    throw error;
  }
}

function statusOf(call) {
  try {
    call();
    return 0;
  } catch (error) {
    expect(error).toBeInstanceOf(DriverError);
    return error.status;
  }
}

const run = (to, from, rowBytes) => ({ to, toPitch: 0, from, fromPitch: 0, rowBytes, rows: 1 });

describe.for([
  ["the model", new ModelDriver({}, DriverError)],
  ["NVIDIA's driver", realDriver()],
])("%s", ([, driver]) => {
  if (!driver) return test.skip("needs a card");
  let context, stream, card, host, at;

  beforeEach(() => {
    context = driver.createContext(0);
    stream = driver.createStream();
    card = driver.allocate(1024);
    host = new Uint32Array(new SharedArrayBuffer(1024));
    at = driver.addressOf(host.buffer);
    driver.register(at, 512);
  });
  afterEach(() => driver.destroyContext(context));

  function finish(which = stream) {
    const event = driver.createEvent(true);
    driver.record(event, which);
    while (!driver.isDone(event));
    return event;
  }

  function add(words, amount, { first = 0, threads = 4, sharedBytes = 0, on = stream, entry } = {}) {
    const values = new DataView(new SharedArrayBuffer(64), 8);
    values.setUint32(0, first, true);
    values.setBigUint64(8, BigInt(words), true);
    values.setUint32(16, amount, true);
    const shape = { grid: [1, 1, 1], block: [threads, 1, 1], sharedBytes };
    driver.launch(entry ?? driver.entryOf(driver.loadModule(ADD), "add"), shape, values, 20, on);
  }

  function download(words) {
    driver.copy(run(at, card, 4 * words), stream);
    finish();
    return [...host.subarray(0, words)];
  }

  test("describes its cards", () => {
    const [first] = driver.cards();
    expect(first).toMatchObject({
      ordinal: 0,
      uuid: expect.stringMatching(/^(GPU|MIG)-[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/),
      name: expect.stringMatching(/^\w[ -~]+$/),
      pciAddress: expect.stringMatching(/^[\da-f]{4,}:[\da-f]{2}:[\da-f]{2}\.\d$/),
    });
    expect(first.memoryBytes).toBeGreaterThan(2 ** 29);
    expect(first.capability).toBeGreaterThanOrEqual(30);
    expect(first.multiprocessors).toBeGreaterThan(0);
    expect(driver.version).toBeGreaterThanOrEqual(11_000);
    expect(driver.canAccessPeer(0, 0)).toBe(false);
    expect(card % 256).toBe(0);
  });

  test("orders an upload, a kernel and a download on three streams by events, and times them", () => {
    const [up, down] = [driver.createStream(), driver.createStream()];
    const event = driver.createEvent(false);
    const start = finish();
    host.set([1, 2, 3, 4, 5]);
    driver.copy(run(card, at, 20), up);
    driver.record(event, up);
    driver.wait(stream, event);
    add(card, 10, { first: 1 });
    // A wait keeps to what the event stood for then, so the event can be used again at once.
    driver.record(event, stream);
    driver.wait(down, event);
    driver.copy(run(at + 64, card, 20), down);
    expect(driver.elapsedMs(start, finish(down))).toBeGreaterThan(0);
    expect([...host.subarray(16, 21)]).toEqual([1, 12, 13, 14, 15]);
  });

  test("copies rows up, within the card and down, at any pitch", () => {
    const bytes = new Uint8Array(host.buffer);
    bytes.set([0, 1, 2, 3, 0, 0, 4, 5, 6]);
    driver.copy({ to: card, toPitch: 3, from: at + 1, fromPitch: 5, rowBytes: 3, rows: 2 }, stream);
    driver.copy({ to: card + 101, toPitch: 7, from: card, fromPitch: 3, rowBytes: 3, rows: 2 }, stream);
    driver.copy({ to: at + 32, toPitch: 4, from: card + 101, fromPitch: 7, rowBytes: 3, rows: 2 }, stream);
    finish();
    expect([...bytes.subarray(32, 40)]).toEqual([1, 2, 3, 0, 4, 5, 6, 0]);
  });

  test("fills words, side by side or a pitch apart", () => {
    driver.fill(card, 0xffff_ffff, 6, 4, stream);
    driver.fill(card + 4, 7, 3, 8, stream);
    expect(download(6)).toEqual([0xffff_ffff, 7, 0xffff_ffff, 7, 0xffff_ffff, 7]);
  });

  test("copies through pinned memory of its own", () => {
    const pinned = driver.allocateHost(64);
    driver.fill(card, 9, 1, 4, stream);
    driver.copy(run(pinned, card, 4), stream);
    driver.copy(run(card + 4, pinned, 4), stream);
    expect(download(2)).toEqual([9, 9]);
    driver.freeHost(pinned);
  });

  test("copies between contexts, which share registrations and may wait for each other's events", () => {
    const filled = driver.createEvent(false);
    driver.fill(card, 5, 2, 4, stream);
    driver.record(filled, stream);
    const other = driver.createContext(driver.cards().length - 1);
    const [there, itsStream] = [driver.allocate(8), driver.createStream()];
    driver.wait(itsStream, filled);
    driver.copyPeer(there, other, card, context, 8, itsStream);
    driver.copy(run(at, there, 8), itsStream);
    finish(itsStream);
    driver.destroyContext(other);
    driver.useContext(context);
    expect([...host.subarray(0, 3)]).toEqual([5, 5, 0]);
  });

  test("refuses overlapping registrations, and copies that leave one", () => {
    expect(statusOf(() => driver.register(at + 256, 512))).toBe(Status.ALREADY_REGISTERED);
    driver.register(at + 512, 512);
    expect(statusOf(() => driver.copy(run(card, at, 1024), stream))).toBe(Status.INVALID_VALUE);
    driver.unregister(at);
    driver.unregister(at + 512);
    expect(statusOf(() => driver.register(at, 1024))).toBe(0);
  });

  test("goes on after running out of memory, bad PTX and a launch beyond the limits", () => {
    expect(statusOf(() => driver.allocate(2 ** 42))).toBe(Status.OUT_OF_MEMORY);
    const bad = () => driver.loadModule(ADD.replace("mul.wide", "frobnicate"));
    expect(statusOf(bad)).toBe(Status.INVALID_PTX);
    expect(bad).toThrow("frobnicate");
    expect(statusOf(() => driver.loadModule(ADD.replace("7.0", "99.0")))).toBe(Status.UNSUPPORTED_PTX_VERSION);
    const module = driver.loadModule(ADD);
    expect(statusOf(() => driver.entryOf(module, "absent"))).toBe(Status.NOT_FOUND);
    const entry = driver.entryOf(module, "add");
    expect(statusOf(() => add(card, 1, { entry, threads: 1025 }))).toBe(Status.INVALID_VALUE);
    expect(statusOf(() => add(card, 1, { entry, sharedBytes: 60_000 }))).toBe(Status.INVALID_VALUE);
    const sharedBytes = driver.cards()[0].capability >= 70 ? 60_000 : 1000;
    driver.allowSharedBytes(entry, sharedBytes);
    driver.fill(card, 1, 4, 4, stream);
    add(card, 1, { entry, sharedBytes });
    expect(download(4)).toEqual([2, 2, 2, 2]);
    driver.unloadModule(module);
  });

  test("fails every call in a context once a kernel has faulted", () => {
    add(0, 1);
    expect(statusOf(finish)).toBe(Status.ILLEGAL_ADDRESS);
    expect(() => driver.allocate(4)).toThrow("CUDA_ERROR_ILLEGAL_ADDRESS");
  });
});
