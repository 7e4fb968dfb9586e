import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Network } from "../../../benchmarks/src/cluster/namespaces.js";
import { Processes } from "../../../benchmarks/src/cluster/processes.js";
import { run } from "../../../test/support/run.js";
import { PASSWORDS, startSecureServer } from "./secure-server.js";
import { COMMAND, describeCluster, Site, until } from "./support.js";

const STEPS = 40;

/** Four tiles are counted up. Half-way, a task names its agent, and waits until that one's cable has been pulled. */
function writeGraph({ folder }, gate) {
  const body = `import { existsSync, writeFileSync } from "node:fs";
    export default async ({ y }, { step }) => {
      for (let at = 0; at < y.length; at++) y[at] += step;
      if (step !== ${STEPS / 2} || y.length !== 1) return;
      writeFileSync(${JSON.stringify(`${gate.path}.reached`)}, process.env.AGENT);
      while (!existsSync(${JSON.stringify(gate.path)})) await new Promise((resolve) => setTimeout(resolve, 5));
    };`;
  const kernel = {
    buffers: { y: { access: "readwrite", type: "u32" } },
    params: { step: "u32" },
    cpu: { module: "count.mjs" },
  };
  const task = {
    kernel: "count",
    buffers: { y: { buffer: "y", tile: [2], at: ["t"] } },
    params: { step: { expr: "s" } },
  };
  const graph = {
    version: 1,
    buffers: { y: { type: "u32", shape: [7] } },
    kernels: { count: kernel },
    tasks: [{ for: { s: [0, STEPS], t: [0, 4] }, tasks: [task] }],
    outputs: ["y"],
  };
  writeFileSync(join(folder, "count.mjs"), body);
  writeFileSync(join(folder, "graph.json"), JSON.stringify(graph));
}

describeCluster("across network namespaces", () => {
  async function open(skip) {
    const [processes, site] = [new Processes(), new Site()];
    onTestFinished(() => Promise.all([site.close(), processes.stop()]));
    const network = await Network.open(processes).catch(() => skip("this user may not make network namespaces"));
    const millrace = ({ prefix: [program, ...words] }, args, env) =>
      run(program, [...words, process.execPath, COMMAND, ...args], {
        cwd: site.folder,
        env: { ...process.env, ...env },
      });
    return { site, network, millrace };
  }

  test("a graph runs over TLS, and is exact although an agent's cable is pulled", async ({ skip }) => {
    const { site, network, millrace } = await open(skip);
    const machines = { a: await network.addMachine(), b: await network.addMachine() };
    const { cert, key } = site.certificate("cluster", network.hub.address, machines.a.address, machines.b.address);
    await startSecureServer(site, network.hub.address, { cert, key }, network.hub.prefix);
    const as = (user) => ({ NATS_USER: user, NATS_PASSWORD: PASSWORDS[user] });
    const tls = ["--tls-ca", cert, "--tls-cert", cert, "--tls-key", key];
    await Promise.all(
      Object.entries(machines).map(([name, { address, prefix }]) =>
        site.agent(name, ["--listen", address, ...tls], { prefix, env: { ...as("agent"), AGENT: name } }),
      ),
    );
    const gate = site.gate("gate");
    writeGraph(site, gate);
    const flags = ["--gpus", "none", "--workers", "0", "--no-costs", "--policy", "eager", "--host-copies", "--json"];
    const cluster = ["--cluster", site.url, "--agents", "2", "--tls-ca", cert];
    const running = millrace(network.hub, ["run", "graph.json", ...flags, ...cluster], as("driver"));
    await Promise.race([gate.reached(), running]);
    const victim = await until(() => readFileSync(`${gate.path}.reached`, "utf8"));
    machines[victim].unplug();
    gate.open();

    const { status, stdout, stderr } = await running;
    expect([status, stderr]).toEqual([
      0,
      expect.stringContaining(`warning: ${victim}/cpu was lost: the agent has not answered`),
    ]);
    expect(JSON.parse(stdout).outputs[0].values).toEqual(Array.from({ length: 7 }, () => (STEPS * (STEPS - 1)) / 2));
  });

  test("a server that lets anyone in is refused, unless --insecure is given", async ({ skip }) => {
    const { site, network, millrace } = await open(skip);
    const { address, prefix } = network.hub;
    const { cert, key } = site.certificate("cluster", address);
    await site.start(["nats-server", "-a", address, "--tls", "--tlscert", cert, "--tlskey", key], "is ready", {
      prefix,
    });
    const list = (...flags) =>
      millrace(network.hub, ["devices", "--cluster", address, "--tls-ca", cert, ...flags], { NATS_TOKEN: "any" });
    expect(await list()).toMatchObject({ status: 2, stderr: expect.stringContaining("it lets anyone in") });
    expect(await list("--insecure")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("No agent has answered"),
    });
  });
});
