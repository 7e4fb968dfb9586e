import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createRuntime } from "@millrace/library";
import { describe, expect, onTestFinished, test } from "vitest";
import { ROOT, run } from "../../../test/support/run.js";
import { COMMAND, describeCluster, freePort, millrace, rejection, Site, until } from "./support.js";

const graph = (name) => join(ROOT, `examples/graphs/${name}.json`);
const NO_DEVICE = { gpus: "none", workers: 0, costs: false };

async function report(...words) {
  const { status, stdout, stderr } = await millrace([...words, "--json"]);
  expect([status, stderr]).toEqual([0, ""]);
  return JSON.parse(stdout);
}

describeCluster("the command", () => {
  test.for(["heat", "kmeans"])("gives the same for %s.json with --cluster local:2", async (name) => {
    const words = ["run", graph(name), "--gpus", "none", "--no-costs", "--deterministic"];
    const [alone, spread] = await Promise.all([report(...words), report(...words, "--cluster", "local:2")]);
    expect(spread.outputs).toEqual(alone.outputs);
    expect(spread.devices.map(({ id }) => id)).toEqual(["cpu", "a/cpu", "b/cpu"]);
    expect(spread.devices[0].tasks).toBe(0);
  });

  test("takes agents and their devices in a graph's `on`", async () => {
    const site = new Site();
    onTestFinished(() => site.close());
    const saxpy = JSON.parse(readFileSync(graph("saxpy"), "utf8"));
    const path = join(site.folder, "placed.json");
    const tasks = ["b", "a/cpu", "b"].map((on) => ({ ...saxpy.tasks[0], id: undefined, on }));
    const kernels = { saxpy: { ...saxpy.kernels.saxpy, cpu: undefined } };
    writeFileSync(path, JSON.stringify({ ...saxpy, kernels, tasks }));
    const { devices } = await report("run", path, "--gpus", "none", "--no-costs", "--cluster", "local:2");
    expect(devices.map((device) => device.tasks)).toEqual([0, 1, 2]);
  });

  test("lists agents, and a driver names those that are busy or of another version", async () => {
    const site = await Site.open(["a"]);
    await site.driver();
    const other = join(site.folder, "other");
    cpSync(join(ROOT, "dist"), join(other, "dist"), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(other, "node_modules"));
    const manifest = join(other, "dist/cluster/package.json");
    writeFileSync(manifest, JSON.stringify({ ...JSON.parse(readFileSync(manifest, "utf8")), version: "0.0.1" }));
    await site.agent("old", [], { command: join(other, "dist/cli/bin/millrace.js") });

    const { stdout } = await millrace(["devices", "--cluster", site.url]);
    expect(stdout).toMatch(
      /^a {2}busy {2}http:.*\n {2}a\/cpu .* 1 worker, a budget of .*\nold {2}of another version: 0\.0\.1/,
    );
    const { code, message } = await rejection(site.driver({ cluster: { timeout: 1500 } }));
    expect(code).toBe("CLUSTER_FAILED");
    expect(message).toMatch(/^waited 1\.5 s for 1 agent at 127\.0\.0\.1:\d+, and found none; /);
    expect(message).toContain("a is busy with another job");
    expect(message).toContain("old is of another version: it has 0.0.1");
  });

  test("names agents that share a name or cannot take a job, and Ctrl-C ends the wait", async () => {
    const site = await Site.open(["a", "a"]);
    expect((await rejection(site.driver({ cluster: { timeout: 1000 } }))).message).toMatch(
      /found only a; two agents are called a$/,
    );
    await site.agent("b", [], { env: { TMPDIR: join(site.folder, "absent") } });
    expect((await rejection(site.driver())).message).toMatch(/^b could not join: ENOENT/);

    const proxy = await site.proxy(Number(new URL(site.url).port));
    const words = ["run", graph("heat"), "--gpus", "none", "--cluster", `127.0.0.1:${proxy.port}`, "--agents", "9"];
    const waiting = await site.start([process.execPath, COMMAND, ...words], "");
    await until(() => proxy.bytes > 0);
    waiting.kill("SIGINT");
    expect(await waiting.exited).toEqual([130, null]);
  });

  test("says what is wrong with a server", async () => {
    const site = new Site();
    await site.server([]);
    const errorOf = (cluster) => rejection(createRuntime({ ...NO_DEVICE, cluster }));
    expect((await errorOf(site.url).finally(() => site.close())).message).toMatch(
      /cannot use JetStream.*started with -js/,
    );
    expect((await errorOf(`127.0.0.1:${await freePort()}`)).message).toMatch(/at 127\.0\.0\.1:\d+: connection refused/);
  });
});

describe("bad usage", () => {
  test.for([
    [["run", graph("heat"), "--agents", "2"], "go with --cluster"],
    [["run", graph("heat"), "--cluster", "local:0"], "the N of local:N must be a whole number from 1 to 26"],
    [
      ["run", graph("heat"), "--cluster", "local:2", "--agents", "3"],
      "cluster.agents must be a whole number from 1 to 2",
    ],
    [["devices", "--cluster", "local:2"], "exists only during a run"],
    [["agent", "--name", "gpu0"], 'cannot be called "gpu0"'],
    [["agent", "--name", "a/b"], 'cannot be called "a/b"'],
    [["agent", "--listen", "::1"], "--listen takes HOST or HOST:PORT"],
    [["agent", "--tls-cert", "x.pem"], "a TLS certificate and its key go together"],
    [["agent", "--tls-ca", "no-such.pem"], "cannot read the TLS authority"],
  ])("%j", async ([words, expected]) => {
    expect(await millrace(words)).toMatchObject({ status: 2, stderr: expect.stringContaining(expected) });
  });
});

test("a run without a cluster loads no NATS client", async () => {
  const hook = `process.on("exit", () => console.error(Object.keys(process.getBuiltinModule("module")._cache).join()))`;
  const words = [
    "--import",
    `data:text/javascript,${hook}`,
    COMMAND,
    "run",
    graph("heat"),
    "--gpus",
    "none",
    "--no-costs",
  ];
  const { stderr } = await run(process.execPath, words);
  expect([stderr.includes("commander"), stderr.includes("@nats-io")]).toEqual([true, false]);
});
