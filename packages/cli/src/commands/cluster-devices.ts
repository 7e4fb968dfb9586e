import { formatBytes } from "@millrace/base";
import type { ClusterOptions, DeviceInfo } from "@millrace/library";
import { EXIT } from "../exit-status.js";
import { plural } from "../graph/wording.js";
import { InputError } from "../input-error.js";
import { print, printJson } from "../terminal/stdout.js";
import { plain, stdoutColours } from "../terminal/text.js";

const { bold, dim, yellow } = stdoutColours;

function formatDevice({ id, kind, name, api, workers, budget }: DeviceInfo): string {
  const facts = [kind === "cpu" ? plural(workers, "worker") : api, `a budget of ${formatBytes(budget)}`];
  return `  ${plain(id)}  ${plain(name)}  ${dim(plain(facts.join(", ")))}`;
}

export async function clusterDevices(options: ClusterOptions, isJson: boolean): Promise<number> {
  if (/^local(?::|$)/.test(String(options.servers)))
    throw new InputError("a local cluster exists only during a run. Without --cluster, this lists what it would have");
  const { accessOf, listAgents, stateOf } = await import("@millrace/cluster");
  const agents = (await listAgents(accessOf(options))).map((status) => {
    const { name, version, address, devices } = status;
    return { name, state: stateOf(status), version, address, devices };
  });
  const lines = agents.flatMap(({ name, state, version, address, devices }) => {
    // What an agent of another version says of its devices may mean something else.
    if (state === "other version") return `${bold(plain(name))}  ${yellow(`of another version: ${plain(version)}`)}`;
    return [
      `${bold(plain(name))}  ${state === "busy" ? yellow(state) : state}  ${dim(plain(address))}`,
      ...devices.map(formatDevice),
    ];
  });
  if (isJson) printJson({ agents });
  else print(lines.join("\n") || 'No agent has answered. Start one with "millrace agent".');
  return EXIT.ok;
}
