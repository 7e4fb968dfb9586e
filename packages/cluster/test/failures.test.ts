import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { defineKernel, record } from "@millrace/library";
import { expect, test } from "vitest";
import { ROOT, run } from "../../../test/support/run.js";
import {
  add,
  areEqual,
  counter,
  describeCluster,
  freePort,
  gated,
  increment,
  listen,
  millrace,
  noted,
  ramp,
  rejection,
  Site,
  statsOf,
  until,
} from "./support.js";

/** Starts a gated task on any agent, and resolves with the agent that is running it. */
async function holdAt(site, gate, runtime, y) {
  runtime.submit(gated, { y }, { path: gate.path });
  await gate.reached();
  const pidOf = () => Number(readFileSync(`${gate.path}.reached`, "utf8"));
  return until(() => site.agents.find(({ pid }) => pid === pidOf()));
}

const nameOf = (site, agent) => "abc"[site.agents.indexOf(agent)];

describeCluster("an agent that is killed", () => {
  test("loses nothing with host copies, even in the middle of an update", async () => {
    const site = await Site.open(["a", "b"]);
    const runtime = await site.driver({ hostCopies: true });
    const [lost, gate, y] = [listen(runtime, "deviceLost"), site.gate("gate"), counter(runtime, 1000)];
    for (let count = 0; count < 5; count++) runtime.submit(increment, { y });
    const victim = await holdAt(site, gate, runtime, y);
    runtime.submit(increment, { y });
    victim.kill("SIGKILL");
    await until(() => lost.length > 0);
    gate.open();
    expect([...(await runtime.read(y)).subarray(0, 2)]).toEqual([7, 6]);
    expect(lost).toMatchObject([{ error: { message: `${nameOf(site, victim)}/cpu was lost: the agent has gone` } }]);
    expect(runtime.stats().status).toBe("ok");
  });

  test("takes only what it alone held, and what can be is computed again", async () => {
    const site = await Site.open(["a", "b"]);
    const runtime = await site.driver();
    const seven = defineKernel({
      name: "seven",
      buffers: { y: { access: "write", type: "u32" } },
      recompute: true,
      cpu: ({ y }) => void y.fill(7),
    });
    const [remade, alone, shared, sum] = [1, 2, 3, 4].map(() => counter(runtime));
    const events = listen(runtime, "task");
    await runtime.submit(seven, { y: remade }).done;
    const [on, other] = events[0].device === "a/cpu" ? "ab" : "ba";
    for (const y of [alone, shared]) runtime.submit(increment, { y }, {}, { on });
    await runtime.submit(add, { x: shared, y: sum }, {}, { on: other }).done;
    site.agents["ab".indexOf(on)].kill("SIGKILL");
    // The driver has not noticed yet, so these transfers meet a dead server.
    const values = await Promise.allSettled([remade, shared, sum, alone].map((buffer) => runtime.read(buffer)));
    expect(values.slice(0, 3).map(({ value }) => value[0])).toEqual([7, 1, 1]);
    expect(values[3].reason).toMatchObject({ code: "POISONED", cause: { code: "DEVICE_LOST" } });
    const { message } = await rejection(runtime.submit(increment, { y: sum }, {}, { on }).done);
    expect(message).toContain(`${on}/cpu was lost`);
  });
});

describeCluster("an agent that is frozen", () => {
  test("is fenced, so that what it finishes later does not count, and it then serves another job", async () => {
    const site = await Site.open(["a", "b"]);
    const runtime = await site.driver({ hostCopies: true });
    const [lost, gate, y] = [listen(runtime, "deviceLost"), site.gate("gate"), counter(runtime)];
    const victim = await holdAt(site, gate, runtime, y);
    victim.kill("SIGSTOP");
    gate.open();
    expect([...(await runtime.read(y))]).toEqual([1]);
    expect(lost[0].error.message).toMatch(/the agent has not answered for \d s/);
    victim.kill("SIGCONT");
    await until(() => victim.log.includes("The job is over"));

    const next = await site.driver({ cluster: { agents: 1 } });
    expect(next.devices.map(({ agent }) => agent)).toEqual([nameOf(site, victim)]);
    runtime.submit(increment, { y });
    expect([...(await runtime.read(y))]).toEqual([2]);
    expect(runtime.stats().tasks.done).toBe(2);
  });
});

describeCluster("the server", () => {
  test("may be killed and restarted: no task is lost, and none runs twice", async () => {
    const site = await Site.open(["a", "b"]);
    const runtime = await site.driver();
    const lost = listen(runtime, "deviceLost");
    const counters = [0, 1, 2].map(() => counter(runtime));
    const lines = Array.from({ length: 900 }, (_, line) => line);
    for (const line of lines) {
      const on = "ab"[Math.floor(line / 12) % 2];
      runtime.submit(noted, { y: counters[line % 3] }, { folder: site.folder, line }, { on });
    }
    for (const [signal, progress] of [
      ["SIGKILL", 100],
      ["SIGTERM", 400],
    ]) {
      await until(() => runtime.stats().tasks.done > progress);
      site.nats.kill(signal);
      await site.nats.exited;
      expect(runtime.stats().pending).toBeGreaterThan(0);
      await site.server();
    }
    expect((await Promise.all(counters.map((y) => runtime.read(y)))).map(([value]) => value)).toEqual([300, 300, 300]);
    expect(
      site
        .notes()
        .map(Number)
        .toSorted((a, b) => a - b),
    ).toEqual(lines);
    expect(lost).toEqual([]);
  });

  test("may drop an agent's connection, with messages in it, again and again", async () => {
    const site = await Site.open();
    const proxy = await site.proxy(Number(new URL(site.url).port));
    site.agents = [await site.agent("a", ["--server", `127.0.0.1:${proxy.port}`])];
    const runtime = await site.driver();
    const y = counter(runtime);
    let cuts = 0;
    for (let line = 0; line < 3; line++) {
      proxy.filter = (chunk, cut) => chunk.includes("launch") && cuts === line && (cuts++, cut());
      await runtime.submit(noted, { y }, { folder: site.folder, line }).done;
    }
    expect([cuts, site.notes()]).toEqual([3, ["0", "1", "2"]]);
  });

  test("that stays away fails the work after the timeout, and both sides let go", async () => {
    const site = await Site.open(["a"]);
    const runtime = await site.driver({ cluster: { timeout: 3000 } });
    site.nats.kill("SIGKILL");
    await site.nats.exited;
    const lost = listen(runtime, "deviceLost");
    expect(await rejection(runtime.submit(increment, { y: counter(runtime) }).done)).toMatchObject({
      code: "DEVICE_LOST",
    });
    expect(lost[0].error.message).toContain("the NATS server has not answered");
    await until(() => site.agents[0].log.includes("The job is over"));
    // The agent outlives even a server that comes back with nothing stored.
    rmSync(join(site.folder, "store"), { recursive: true });
    await site.server();
    const next = await site.driver();
    await next.submit(increment, { y: counter(next) }).done;
  });
});

describeCluster("a link that is cut", () => {
  const LENGTH = 2 ** 21;

  /** Agent a's tiles go through a proxy. */
  async function behindProxy() {
    const site = await Site.open();
    const port = await freePort();
    const proxy = await site.proxy(port);
    const flags = ["--listen", `127.0.0.1:${port}`, "--advertise", `127.0.0.1:${proxy.port}`];
    site.agents = await Promise.all([site.agent("a", flags), site.agent("b")]);
    const runtime = await site.driver();
    const y = runtime.buffer(ramp(LENGTH));
    await runtime.submit(increment, { y }, {}, { on: "a" }).done;
    const expectExact = async () => {
      runtime.submit(increment, { y }, {}, { on: "b" });
      expect(
        areEqual(
          await runtime.read(y),
          ramp(LENGTH).map((value) => value + 2),
        ),
      ).toBe(true);
    };
    return { proxy, runtime, y, expectExact };
  }

  /** Cuts the next few answers that are over a megabyte. Returns how many it has cut so far. */
  function cutLargeAnswers(proxy, most) {
    let [cuts, from] = [0, proxy.bytes];
    proxy.filter = (_chunk, cut) => {
      if (cuts === most || proxy.bytes - from < 2 ** 20) return;
      [cuts, from] = [cuts + 1, proxy.bytes];
      cut();
    };
    return () => cuts;
  }

  test("in the middle of a tile: the part that had arrived does not count", async () => {
    const { proxy, expectExact } = await behindProxy();
    const cuts = cutLargeAnswers(proxy, 2);
    await expectExact();
    expect(cuts()).toBe(2);
  });

  test("between two agents for good: their tiles go round it", async () => {
    const { proxy, runtime, expectExact } = await behindProxy();
    const [transfers, warnings] = [listen(runtime, "transfer"), listen(runtime, "warning")];
    cutLargeAnswers(proxy, 4);
    await expectExact();
    expect(transfers.slice(0, 2)).toMatchObject([
      { from: "a/host", to: "host" },
      { from: "host", to: "b/host" },
    ]);
    expect(warnings[0].message).toContain("tiles from a to b now go through another machine");
  });

  test("to the driver too: the agent is lost", async () => {
    const { proxy, runtime, y } = await behindProxy();
    cutLargeAnswers(proxy, Infinity);
    expect((await rejection(runtime.read(y))).message).toMatch(/a\/cpu was lost: no tiles get through to http:/);
  });
});

describeCluster("agents", () => {
  test("join during a run, and one that drains hands its values over", async () => {
    const site = await Site.open(["a"], "--host-memory", "6KiB");
    const runtime = await site.driver();
    const [lost, joined, recording] = [listen(runtime, "deviceLost"), listen(runtime, "deviceJoined"), record(runtime)];
    const [gate, buffers] = [site.gate("gate"), [0, 1, 2].map(() => counter(runtime, 1000))];
    for (const y of buffers) runtime.submit(increment, { y });
    await runtime.wait();
    const a = await holdAt(site, gate, runtime, buffers[0]);
    for (let line = 0; line < 30; line++) runtime.submit(noted, { y: buffers[0] }, { folder: site.folder, line });
    await site.agent("b");
    await until(() => joined.length > 0);
    expect(joined).toEqual([{ device: "b/cpu" }]);
    expect(runtime.stats().agentDisks.a.inUse).toBeGreaterThan(0);

    a.kill("SIGTERM");
    await until(() => statsOf(runtime, "a/cpu").left);
    gate.open();
    expect(await a.exited).toEqual([0, null]);
    expect((await Promise.all(buffers.map((y) => runtime.read(y)))).map(([value]) => value)).toEqual([32, 1, 1]);
    expect(site.notes()).toHaveLength(30);
    expect(lost).toEqual([]);
    expect(statsOf(runtime, "a/cpu")).toMatchObject({ lost: false, tasks: 4 });
    expect(recording.profile().devices.map(({ id }) => id)).toEqual(["a/cpu", "b/cpu"]);
  });
});

describeCluster("draining", () => {
  test("uses another agent's room if the driver has none, and never bars a name", async () => {
    const site = await Site.open(["a", "b"]);
    const runtime = await site.driver({ hostMemory: 16, spill: false });
    const [joined, y] = [listen(runtime, "deviceJoined"), counter(runtime, 1000)];
    let [agent] = site.agents;
    for (let round = 1; round <= 3; round++) {
      await runtime.submit(increment, { y }, {}, { on: "a" }).done;
      agent.kill("SIGTERM");
      expect(await agent.exited).toEqual([0, null]);
      agent = await site.agent("a");
      await until(() => joined.length === round);
    }
    expect((await runtime.read(y))[999]).toBe(3);
  });
});

describeCluster("a driver", () => {
  const program = (site, rest) => {
    const path = join(site.folder, "driver.mjs");
    writeFileSync(
      path,
      `import { createRuntime, defineKernel } from "${pathToFileURL(join(ROOT, "dist/library/dist/index.js"))}";
      const runtime = await createRuntime({ gpus: "none", workers: 0, costs: false, cluster: process.argv[2] });
      const kernelOf = (cpu) => defineKernel({ name: "k", buffers: { y: { access: "readwrite", type: "u8" } }, cpu, returns: true });
      const block = (value) => runtime.buffer({ type: "u8", shape: [2 ** 26], fill: value });
      ${rest}`,
    );
    return [process.execPath, path];
  };

  test("that is killed leaves its agents' memory and disks free, with a kernel still running", async () => {
    const site = await Site.open(["a"], "--host-memory", "256MiB");
    const [agent] = site.agents;
    const residentMiB = () =>
      Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${agent.pid}/status`, "utf8"))[1]) / 1024;
    const spillFolders = () => readdirSync(site.folder).filter((name) => name.startsWith("millrace-spill"));
    const work = `for (let count = 0; count < 6; count++) await runtime.submit(kernelOf(() => {}), { y: block(1) }).done;
      runtime.submit(kernelOf(() => { for (;;); }), { y: block(1) });
      setTimeout(() => console.log("loaded"), 100);`;
    const driver = await site.start([...program(site, work), site.url], "loaded");
    const loadedMiB = process.platform === "linux" ? residentMiB() : NaN;
    expect(spillFolders()).toHaveLength(1);
    const { stdout } = await millrace(["devices", "--cluster", site.url, "--json"]);
    expect(JSON.parse(stdout).agents).toMatchObject([{ name: "a", state: "busy" }]);

    driver.kill("SIGKILL");
    await until(() => agent.log.includes("The job is over: the driver has gone"));
    expect(spillFolders()).toEqual([]);
    if (process.platform === "linux") expect(loadedMiB - residentMiB()).toBeGreaterThan(150);
    const next = await site.driver();
    await next.submit(increment, { y: counter(next) }).done;
  });

  test("that dies while the server is away frees its agents once that is back", async () => {
    const site = await Site.open(["a"]);
    const driver = await site.start(
      [...program(site, 'console.log("open"); setInterval(() => {}, 1000);'), site.url],
      "open",
    );
    for (const each of [site.nats, driver]) await (each.kill("SIGKILL"), each.exited);
    await site.server();
    await until(() => site.agents[0].log.includes("The job is over"));
    expect(site.agents[0].log).toContain("the driver has gone");
  });

  test("may keep its own thread busy for long, and need not close", async () => {
    const site = await Site.open();
    const work = `const y = block(5);
      await runtime.submit(kernelOf(({ y }) => y[0]++), { y }).done;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 8000);
      console.log(await runtime.submit(kernelOf(({ y }) => y[0]), { y }).result);`;
    const [node, path] = program(site, work);
    // Its local cluster shares its standard error, so this ends only once all of that has.
    expect(await run(node, [path, "local:1"])).toEqual({ status: 0, stdout: "6\n", stderr: "" });
  });
});
