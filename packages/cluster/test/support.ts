// Real servers and agents, each in a process of its own, on loopback.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime, defineKernel } from "@millrace/library";
import { afterAll, beforeAll, describe, inject, onTestFinished, vi } from "vitest";
import { ROOT, run } from "../../../test/support/run.js";

export { listen, rejection, statsOf } from "../../runtime/test/support.js";

export const describeCluster = describe.runIf(inject("hasNats"));
export const COMMAND = join(ROOT, "packages/cli/bin/millrace.js");
export const millrace = (args, options?) => run(process.execPath, [COMMAND, ...args], options);
export const until = (isTrue) => vi.waitUntil(isTrue, { timeout: 45_000, interval: 5 });

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Everything that one test, or one group of tests, has started. */
export class Site {
  readonly folder = mkdtempSync(join(tmpdir(), "millrace-cluster-"));
  /** The server's, once it has been started. */
  url;
  readonly #stops = [];
  #port;

  /** One that lasts for the test. */
  static async open(agents = [], ...flags) {
    const site = new Site();
    onTestFinished(() => site.close());
    await site.server();
    site.agents = await Promise.all(agents.map((name) => site.agent(name, flags)));
    return site;
  }

  /** One for the enclosing `describe`, whose agents therefore serve one job after another. */
  static shared(agents) {
    const site = new Site();
    beforeAll(async () => {
      await site.server();
      site.agents = await Promise.all(Object.entries(agents).map(([name, flags]) => site.agent(name, flags)));
    });
    afterAll(() => site.close());
    return site;
  }

  /** Resolves when the process has printed `ready`. `prefix` is a command to run it under. */
  async start([command, ...args], ready, { prefix = [], ...options } = {}) {
    const [program, ...words] = [...prefix, command, ...args];
    const child = spawn(program, words, { cwd: this.folder, ...options, stdio: ["ignore", "pipe", "pipe"] });
    const started = { pid: child.pid, log: "", exited: once(child, "close"), kill: (signal) => child.kill(signal) };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (started.log += chunk));
    this.#stops.push(() => (child.kill("SIGKILL"), started.exited));
    await Promise.race([until(() => started.log.includes(ready)), started.exited]);
    if (!started.log.includes(ready)) throw new Error(`${command} did not start: ${started.log}`);
    return started;
  }

  /** A second call starts it again, with the same port and store. */
  async server(flags = ["-js", "-sd", "store"]) {
    this.#port ??= await freePort();
    this.url = `nats://127.0.0.1:${this.#port}`;
    const command = ["nats-server", "-a", "127.0.0.1", "-p", String(this.#port), ...flags];
    return (this.nats = await this.start(command, "Server is ready"));
  }

  /** Later flags replace earlier ones. A killed agent's files stay in the site's folder. */
  agent(name, flags = [], { command = COMMAND, env = {}, ...options } = {}) {
    const usual = [
      "--server",
      this.url,
      "--name",
      name,
      "--gpus",
      "none",
      "--workers",
      "1",
      "--spill-dir",
      this.folder,
    ];
    const environment = { ...process.env, TMPDIR: this.folder, ...env };
    return this.start([process.execPath, command, "agent", ...usual, ...flags], "is ready", {
      env: environment,
      ...options,
    });
  }

  /** A driver with no device of its own, which is closed when the test ends. */
  async driver({ cluster = {}, ...options } = {}) {
    const all = { servers: this.url, agents: this.agents.length, ...cluster };
    const runtime = await createRuntime({ gpus: "none", workers: 0, costs: false, ...options, cluster: all });
    onTestFinished(() => runtime.close());
    return runtime;
  }

  /** A gate for the `gated` kernel. It writes one file on arriving, and waits for another. */
  gate(name) {
    const path = join(this.folder, name);
    const open = () => void execFileSync("touch", [path]);
    // A test that fails with its gate shut would keep the agents from the tests that follow it.
    onTestFinished(open);
    return { path, reached: () => until(() => existsSync(`${path}.reached`)), open };
  }

  /** The lines that `noted` tasks have written. */
  notes() {
    const path = join(this.folder, "notes");
    return existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : [];
  }

  /** Passes connections on to a port of loopback. `filter(chunk, cut)` sees the answers, and may end a connection. */
  async proxy(port) {
    const sockets = new Set();
    const proxy = {
      port: 0,
      bytes: 0,
      filter: (_chunk, _cut) => {},
      cutAll: () => sockets.forEach((each) => each.destroy()),
    };
    const server = createServer((near) => {
      const far = connect(port, "127.0.0.1");
      const cut = () => [near, far].forEach((each) => (each.destroy(), sockets.delete(each)));
      for (const socket of [near, far]) sockets.add(socket.on("error", cut).on("close", cut));
      far.on("data", (chunk) => ((proxy.bytes += chunk.length), proxy.filter(chunk, cut)));
      near.pipe(far).pipe(near);
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    this.#stops.push(() => (server.close(), proxy.cutAll()));
    return Object.assign(proxy, { port: server.address().port });
  }

  /** A certificate for these addresses that is its own authority. Returns the paths. */
  certificate(name, ...addresses) {
    const [cert, key] = ["pem", "key"].map((ending) => join(this.folder, `${name}.${ending}`));
    const names = `subjectAltName=${addresses.map((address) => `IP:${address}`).join()}`;
    const kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", `/CN=${name}`];
    execFileSync("openssl", ["req", "-x509", ...kind, "-addext", names, "-keyout", key, "-out", cert], {
      stdio: "ignore",
    });
    return { cert, key };
  }

  async close() {
    await Promise.all(this.#stops.map((stop) => stop()));
    rmSync(this.folder, { recursive: true, force: true });
  }
}

const y = { access: "readwrite", type: "u32" };

export const increment = defineKernel({
  name: "increment",
  buffers: { y },
  cpu(buffers) {
    for (let at = 0; at < buffers.y.length; at++) buffers.y[at]++;
  },
  gpu: { each: "y", wgsl: "y[i] += 1u;" },
});

export const add = defineKernel({
  name: "add",
  buffers: { x: { access: "read", type: "u32" }, y },
  cpu(buffers) {
    for (let at = 0; at < buffers.y.length; at++) buffers.y[at] += buffers.x[at];
  },
});

/** Increments, and then waits at a gate: so a lost agent has half done it. */
export const gated = defineKernel({
  name: "gated",
  buffers: { y },
  params: { path: "string" },
  async cpu(buffers, { path }) {
    const fs = process.getBuiltinModule("node:fs");
    buffers.y[0]++;
    fs.writeFileSync(`${path}.reached`, String(process.pid));
    while (!fs.existsSync(path)) await new Promise((resolve) => setTimeout(resolve, 2));
  },
});

/** Increments, and leaves a line in a file, so that a task which runs twice shows. */
export const noted = defineKernel({
  name: "noted",
  buffers: { y },
  params: { folder: "string", line: "u32" },
  cpu(buffers, { folder, line }) {
    buffers.y[0]++;
    process.getBuiltinModule("node:fs").appendFileSync(`${folder}/notes`, `${line}\n`);
  },
});

export const counter = (scope, length = 1) => scope.buffer({ type: "u32", shape: [length] });
export const ramp = (length) => Uint32Array.from({ length }, (_, at) => at);
/** Comparing large arrays element by element would take the test runner seconds. */
export const areEqual = (a, b) => Buffer.from(a.buffer).equals(Buffer.from(b.buffer));
