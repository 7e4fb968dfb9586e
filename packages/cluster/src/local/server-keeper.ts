// Runs a NATS server on loopback for as long as the process that started this one lives. A server that was its own child
// would outlive it if it were killed.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { PrivateFolder } from "@millrace/formats";

const LABEL = "millrace-nats";
/** Debian installs the server where only root's path looks. */
const PATH = [process.env.PATH, "/usr/sbin"].join(delimiter);

let stop = (): void => process.exit();
process.on("disconnect", () => stop());
process.on("SIGTERM", () => stop());

const [{ token }] = (await once(process, "message")) as [{ token: string }];
PrivateFolder.sweep(tmpdir(), LABEL);
const folder = new PrivateFolder(tmpdir(), LABEL).path;
const configuration = { host: "127.0.0.1", port: -1, authorization: { token }, jetstream: { store_dir: "." } };
writeFileSync(join(folder, "nats.conf"), JSON.stringify(configuration, null, 2), { mode: 0o600 });

const server = spawn("nats-server", ["-c", "nats.conf"], {
  cwd: folder,
  env: { ...process.env, PATH },
  stdio: ["ignore", "ignore", "pipe"],
  windowsHide: true,
});
stop = () => void server.kill("SIGKILL");

let [lastLine, address] = ["", ""];
createInterface(server.stderr).on("line", (line) => {
  lastLine = line;
  address = /Listening for client connections on (\S+)/.exec(line)?.[1] ?? address;
  if (line.endsWith("Server is ready") && process.connected) process.send?.({ result: address });
});

const error = await once(server, "close").then(
  () => `nats-server has ended: ${lastLine}`,
  ({ message }: Error) => `nats-server must be on the path, from your system's packages or nats.io (${message})`,
);
if (process.connected) await new Promise((sent) => process.send?.({ error }, sent));
process.exit();
