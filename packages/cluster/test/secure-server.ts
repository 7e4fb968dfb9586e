import { join } from "node:path";
import { ROOT } from "../../../test/support/run.js";
import { freePort } from "./support.js";

export const PASSWORDS = { driver: "driver-sesame", agent: "agent-sesame" };

/** Starts the site's server with the configuration that is shipped, and gives the site a `restart`. */
export async function startSecureServer(site, host, { cert, key }, prefix = []) {
  const listen = `${host}:${await freePort()}`;
  const variables = {
    MILLRACE_NATS_LISTEN: listen,
    MILLRACE_NATS_CERT: cert,
    MILLRACE_NATS_KEY: key,
    MILLRACE_NATS_STORE: join(site.folder, "store"),
    MILLRACE_DRIVER_PASSWORD: PASSWORDS.driver,
    MILLRACE_AGENT_PASSWORD: PASSWORDS.agent,
  };
  const command = ["nats-server", "-c", join(ROOT, "examples/cluster/nats.conf")];
  const start = async () => {
    site.nats = await site.start(command, "Server is ready", { env: { ...process.env, ...variables }, prefix });
  };
  site.url = `tls://${listen}`;
  site.restart = async () => {
    site.nats.kill("SIGKILL");
    await site.nats.exited;
    await start();
  };
  await start();
}
