import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { createRuntime } from "@millrace/library";
import { connect } from "@nats-io/transport-node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ROOT } from "../../../test/support/run.js";
import { TileClient } from "../src/tiles/tile-client.js";
import { TileServer } from "../src/tiles/tile-server.js";
import { areEqual, counter, describeCluster, increment, millrace, ramp, rejection, Site, until } from "./support.js";
import { PASSWORDS, startSecureServer } from "./secure-server.js";

const GRAPH = join(ROOT, "examples/graphs/heat.json");
/** It is no loopback address, and yet a connection that slipped past the check would stay on this machine. */
const FAR = "0.0.0.0:1";
const NO_DEVICE = { gpus: "none", workers: 0, costs: false };

describe("beyond loopback", () => {
  const SECRET = "correct-horse";

  test.for([
    [{ servers: FAR }, /needs credentials for NATS .*, and TLS/],
    [{ servers: `tls://${FAR}` }, /needs credentials for NATS \(.*\)\. Whoever/],
    [{ servers: ["127.0.0.1", `nats://${FAR}`], credentials: { token: SECRET } }, /needs TLS/],
    [{ servers: `nats://user:${SECRET}@${FAR}` }, /needs TLS/],
    [{ servers: `http://user:${SECRET}@${FAR}` }, /given as nats:/],
    [{ servers: FAR, credentials: { password: SECRET } }, /a user and a password/],
    [{ servers: FAR, credentials: { token: SECRET }, tls: { ca: `-----BEGIN ${SECRET}` } }, /as a file's path/],
  ])("a driver refuses %j, and does not repeat the secret", async ([cluster, expected]) => {
    const { code, message } = await rejection(createRuntime({ ...NO_DEVICE, cluster }));
    expect([code, message]).toEqual(["INVALID_ARGUMENT", expect.stringMatching(expected)]);
    expect(message).not.toContain(SECRET);
  });

  test.for([
    [["--listen", "0.0.0.0"], {}, /0\.0\.0\.0 is not on loopback, so it needs credentials .*, and TLS/],
    [["--advertise", FAR], { NATS_TOKEN: SECRET }, /needs TLS \(--tls-cert and --tls-key\)/],
    [["--server", `nats://${FAR}`], {}, /--insecure/],
    [["--server", `nats://user:${SECRET}@127.0.0.1:1`], {}, /must not hold credentials/],
  ])("an agent refuses %j", async ([flags, env, expected]) => {
    const { status, stderr } = await millrace(["agent", "--server", "127.0.0.1:1", ...flags], {
      env: { ...process.env, ...env },
    });
    expect([status, stderr]).toEqual([2, expect.stringMatching(expected)]);
    expect(stderr).not.toContain(SECRET);
  });

  test("tiles are not sent in the clear, whatever an agent advertises", async () => {
    const client = new TileClient({ pem: {}, insecure: false }, SECRET);
    await expect(client.probe(`http://${FAR}`, AbortSignal.abort())).rejects.toThrow("it has no TLS");
  });
});

describe("a tile server", () => {
  async function open() {
    const server = new TileServer({});
    const port = await server.listen("127.0.0.1", 0);
    onTestFinished(() => server.close());
    const [array, withdrawal] = [ramp(4), new AbortController()];
    const region = { store: { kind: "array", array }, extent: [4], start: [1] };
    const offer = (ticket, role) =>
      server.offer(ticket, {
        box: { name: "x", type: "u32", shape: [2], region },
        role,
        signal: withdrawal.signal,
        failed: vi.fn(),
      });
    const begin = (path, token?, method = "GET") =>
      request({
        host: "127.0.0.1",
        port,
        path,
        method,
        agent: false,
        headers: token ? { authorization: `Bearer ${token}` } : {},
      });
    const ask = async (...words) => {
      const [response] = await once(begin(...words).end(), "response");
      return [response.statusCode, ...new Uint32Array(new Uint8Array(Buffer.concat(await response.toArray())).buffer)];
    };
    server.admit("right");
    return { server, array, withdrawal, offer, begin, ask };
  }

  test("serves a tile only against its job's token", async () => {
    const { server, offer, ask } = await open();
    offer(7, "source");
    expect(await ask("/tiles/7", "right")).toEqual([200, 1, 2]);
    for (const token of [undefined, "wrong", "righ", "right2"]) expect(await ask("/tiles/7", token)).toEqual([401]);
    server.admit("next");
    expect(await ask("/tiles/7", "right")).toEqual([401]);
    server.admit(undefined);
    expect(await ask("/tiles/7", "undefined")).toEqual([401]);
  });

  test("knows no paths, and lets nobody write what is offered for reading", async () => {
    const { offer, ask } = await open();
    offer(7, "source");
    for (const path of ["/package.json", "/tiles/../package.json", "/tiles/7/x", "/tiles/7?path=x", "/tiles/"])
      expect(await ask(path, "right")).toEqual([404]);
    expect(await ask("/tiles/7", "right", "PUT")).toEqual([405]);
  });

  test("writes nothing beyond a tile, and nothing once its ticket has been withdrawn", async () => {
    const { array, withdrawal, offer, begin } = await open();
    offer(7, "target");
    await once(begin("/tiles/7", "right", "PUT").end(Buffer.alloc(12, 9)), "error");
    expect([...array]).toEqual([0, 1, 2, 3]);
    const late = begin("/tiles/7", "right", "PUT");
    late.write(Buffer.alloc(4));
    await until(() => array[1] === 0);
    withdrawal.abort();
    await once(late.end(Buffer.alloc(4)), "error");
    expect([...array]).toEqual([0, 0, 2, 3]);
  });
});

describeCluster("the server configuration that is shipped", () => {
  async function open() {
    const site = new Site();
    onTestFinished(() => site.close());
    const { cert, key } = site.certificate("cluster", "127.0.0.1");
    await startSecureServer(site, "127.0.0.1", { cert, key });
    const as = (user, password = PASSWORDS[user]) => ({
      env: { ...process.env, NATS_USER: user, NATS_PASSWORD: password },
    });
    return { site, cert, as, flags: ["--tls-ca", cert, "--tls-cert", cert, "--tls-key", key] };
  }

  test("lets a job run, over TLS and through a restart, and no secret shows", async () => {
    const { site, cert, as, flags } = await open();
    site.agents = await Promise.all(["a", "b"].map((name) => site.agent(name, flags, as("agent"))));
    expect(site.agents[0].log).toContain("https://127.0.0.1:");
    const runtime = await site.driver({
      cluster: { credentials: { user: "driver", password: PASSWORDS.driver }, tls: { ca: cert } },
    });
    const y = runtime.buffer(ramp(2 ** 20));
    await runtime.submit(increment, { y }, {}, { on: "a" }).done;
    await site.restart();
    runtime.submit(increment, { y }, {}, { on: "b" });
    expect(
      areEqual(
        await runtime.read(y),
        ramp(2 ** 20).map((value) => value + 2),
      ),
    ).toBe(true);
    await runtime.close();

    const [report, trace] = ["report.html", "trace.json"].map((name) => join(site.folder, name));
    const words = ["run", GRAPH, "--cluster", site.url, "--tls-ca", cert, "--gpus", "none", "--workers", "0", "--json"];
    const { status, stdout, stderr } = await millrace([...words, "--report", report, "--trace", trace], as("driver"));
    expect([status, stderr]).toEqual([0, ""]);
    const texts = [
      stdout,
      ...[report, trace].map((path) => readFileSync(path, "utf8")),
      ...site.agents.map(({ log }) => log),
    ];
    for (const secret of Object.values(PASSWORDS)) expect(texts.join()).not.toContain(secret);
    expect(site.nats.log).not.toContain("Violation");
  });

  test("refuses a wrong credential, and a driver refuses a wrong certificate", async () => {
    const { site, cert, as, flags } = await open();
    const agent = await millrace(["agent", "--server", site.url, "--gpus", "none", ...flags], as("agent", "guess"));
    expect(agent).toMatchObject({ status: 2, stderr: expect.stringContaining("it refused the credentials") });
    const errorOf = (cluster) => rejection(createRuntime({ ...NO_DEVICE, cluster: { servers: site.url, ...cluster } }));
    const credentials = { user: "driver", password: PASSWORDS.driver };
    expect(await errorOf({ credentials: { ...credentials, password: "guess" }, tls: { ca: cert } })).toMatchObject({
      code: "CLUSTER_FAILED",
      message: expect.stringMatching(/: it refused the credentials$/),
    });
    expect((await errorOf({ tls: { ca: cert } })).message).toContain("it wants credentials");

    const stranger = site.certificate("stranger", "127.0.0.1");
    expect((await errorOf({ credentials, tls: { ca: stranger.cert } })).message).toMatch(/self.signed certificate/);
    await site.agent("a", [...flags, "--tls-cert", stranger.cert, "--tls-key", stranger.key], as("agent"));
    expect((await errorOf({ credentials, tls: { ca: cert } })).message).toMatch(
      /a could not join: no tiles get through.*self.signed/,
    );
  });

  test("does not let an agent's password command other agents, or read the drivers' mail", async () => {
    const { site, cert } = await open();
    const tls = { caFile: cert, checkServerIdentity: () => undefined };
    const connection = await connect({
      servers: site.url.replace("tls", "nats"),
      user: "agent",
      pass: PASSWORDS.agent,
      tls,
    });
    onTestFinished(() => connection.close());
    const published = [
      "millrace.roll-call",
      "millrace.hire.x",
      "millrace.messages.agent.x",
      "$JS.API.STREAM.DELETE.millrace",
    ];
    const subscribed = ["millrace.inbox.driver.>", "millrace.messages.>", ">"];
    for (const subject of published) connection.publish(subject);
    for (const subject of subscribed) connection.subscribe(subject, { callback() {} });
    await until(() => site.nats.log.match(/Violation/g)?.length === published.length + subscribed.length);
    for (const subject of [...published, ...subscribed]) expect(site.nats.log).toContain(`Subject "${subject}"`);
  });
});

describeCluster("an agent", () => {
  test("refuses a token that is not its job's", async () => {
    const site = await Site.open(["a"]);
    const runtime = await site.driver();
    await runtime.submit(increment, { y: counter(runtime) }).done;
    const [address] = /http:[^ ]+\d/.exec(site.agents[0].log);
    expect(address).toMatch(/^http:\/\/127\.0\.0\.1:/);
    for (const path of ["/probe", "/tiles/0"])
      expect((await fetch(address + path, { headers: { authorization: "Bearer guess" } })).status).toBe(401);
  });
});
