// The programs that run inside the namespaces of the `cluster-link` workload. The first argument says which.
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { createRuntime, defineKernel } from "@millrace/library";
import { expectEqual, timeRuns } from "../harness/trial.js";

export interface LinkPlan {
  readonly address: string;
  readonly tiles: number;
  readonly tileBytes: number;
  readonly repeats: number;
}

export interface LinkTimes {
  readonly ms: number[];
  /** Of empty tasks, while the tiles were under way. */
  readonly roundTripsMs?: number[];
}

const PROBE_EVERY_MS = 5;

const paint = defineKernel({
  name: "paint",
  buffers: { tile: { access: "write", type: "u32" } },
  params: { colour: "u32" },
  cpu: ({ tile }, { colour }) => void tile.fill(colour),
});
const count = defineKernel({
  name: "count",
  buffers: { tile: { access: "read", type: "u32" } },
  params: { colour: "u32" },
  returns: true,
  cpu: ({ tile }, { colour }) => tile.reduce((sum, value) => sum + Number(value === colour), 0),
});
const empty = defineKernel({ name: "empty", buffers: {}, cpu: () => {} });

async function serveRaw({ address, tiles, tileBytes }: LinkPlan): Promise<void> {
  const tile = Buffer.alloc(tileBytes, 1);
  const server = createServer((socket) => Readable.from(Array.from({ length: tiles }, () => tile)).pipe(socket));
  await once(server.listen(0, address), "listening");
  console.log(`listening on ${address}:${(server.address() as AddressInfo).port}`);
}

async function fetchRaw({ address, tiles, tileBytes, repeats }: LinkPlan): Promise<LinkTimes> {
  const [host, port] = address.split(":");
  const buffer = Buffer.alloc(2 ** 20);
  let bytes = 0;
  const run = (): Promise<unknown> => {
    bytes = 0;
    const callback = (length: number): boolean => (bytes += length) > 0;
    return once(connect({ host, port: Number(port), onread: { buffer, callback } }), "close");
  };
  return {
    ms: await timeRuns({ run, check: () => expectEqual(bytes, tiles * tileBytes, "the count of bytes") }, repeats),
  };
}

/** Each run makes the tiles on agent a, and is timed from asking for them on b until the last has arrived. */
async function drive({ address, tiles, tileBytes, repeats }: LinkPlan): Promise<LinkTimes> {
  const cluster = { servers: address, agents: 2, insecure: true };
  const runtime = await createRuntime({ gpus: "none", workers: 0, costs: false, cluster });
  const buffers = Array.from({ length: tiles }, () => runtime.buffer({ type: "u32", shape: [tileBytes / 4] }));
  const roundTripsMs: number[] = [];
  let [colour, arrived] = [0, 0];
  let finish = (): void => {};
  runtime.on("transfer", ({ from, to }) => from === "a/host" && to === "b/host" && ++arrived === tiles && finish());

  async function probe(on: string): Promise<void> {
    for (const own = colour; own === colour && arrived < tiles; await sleep(PROBE_EVERY_MS)) {
      const start = performance.now();
      await runtime.submit(empty, {}, {}, { on }).done;
      if (colour > 1) roundTripsMs.push(performance.now() - start);
    }
  }

  let probing: Promise<unknown> | undefined;
  const ms = await timeRuns(
    {
      prepare() {
        [colour, arrived] = [colour + 1, 0];
        for (const tile of buffers) runtime.submit(paint, { tile }, { colour }, { on: "a" });
        return runtime.wait();
      },
      run() {
        for (const tile of buffers) runtime.stage(tile, "b");
        probing = Promise.all(["a", "b"].map(probe));
        return new Promise<void>((resolve) => (finish = resolve));
      },
      async check() {
        await probing;
        for (const tile of buffers)
          expectEqual(
            (await runtime.submit(count, { tile }, { colour }, { on: "b" }).result) as number,
            tile.length,
            "a tile's count",
          );
      },
    },
    repeats,
  );
  await runtime.close();
  return { ms, roundTripsMs };
}

const [role, plan] = process.argv.slice(2);
const times = await { serveRaw, fetchRaw, drive }[role as "drive"](JSON.parse(plan) as LinkPlan);
if (times) console.log(JSON.stringify(times));
