import { execFileSync } from "node:child_process";
import type { Processes } from "./processes.js";

/** A machine on the network. */
export interface Namespace {
  readonly address: string;
  /** The words that make a command run on it. */
  readonly prefix: readonly string[];
}

/** A user other than root gets the rights from a namespace of users, where the system allows that. */
const IS_ROOT = process.getuid?.() === 0;

function run({ prefix: [program, ...words] }: Pick<Namespace, "prefix">, script: string): void {
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  execFileSync(program, [...words, "sh", "-ec", script], { env, stdio: "pipe" });
}

/** Linux network namespaces around one switch. None of them has a way to the real network. */
export class Network {
  #count = 1;

  /** Rejects where the system does not allow it. */
  static async open(processes: Processes): Promise<Network> {
    const { prefix } = await newNamespace(processes, IS_ROOT ? ["unshare"] : ["unshare", "--map-root-user"]);
    const hub = { address: "10.0.0.1", prefix };
    run(hub, `ip link set lo up; ip link add switch up type bridge; ip address add ${hub.address}/24 dev switch`);
    return new Network(processes, hub);
  }

  private constructor(
    private readonly processes: Processes,
    /** It has the switch. */
    readonly hub: Namespace,
  ) {}

  /** `rate`, as `tc` spells it, limits its cable in each direction. */
  async addMachine(rate?: string): Promise<Namespace & { unplug(): void }> {
    const number = ++this.#count;
    const { pid, prefix } = await newNamespace(this.processes, [...this.hub.prefix, "unshare"]);
    const [port, address] = [`port${number}`, `10.0.0.${number}`];
    // The queue holds 5 ms of traffic, as an ordinary switch's port does.
    const limit = (device: string): string =>
      rate ? `tc qdisc add dev ${device} root tbf rate ${rate} burst 256kb latency 5ms` : "";
    run(this.hub, `ip link add ${port} up master switch type veth peer name cable netns ${pid}; ${limit(port)}`);
    run(
      { prefix },
      `ip link set lo up; ip address add ${address}/24 dev cable; ip link set cable up; ${limit("cable")}`,
    );
    return { address, prefix, unplug: () => run(this.hub, `ip link set ${port} nomaster`) };
  }
}

/** A namespace lasts as long as a process is in it. */
async function newNamespace(
  processes: Processes,
  unshare: readonly string[],
): Promise<{ pid: string; prefix: string[] }> {
  const [, pid] = await processes.start(
    [...unshare, "--net", "sh", "-c", "echo in $$; exec sleep infinity"],
    /^in (\d+)\n/,
  );
  return {
    pid,
    prefix: ["nsenter", "--target", pid, "--net", ...(IS_ROOT ? [] : ["--user", "--preserve-credentials"])],
  };
}
