import type { ClusterOptions } from "@millrace/library";
import type { Option } from "commander";
import { duration, flag, grouped, path, wholeNumber } from "./flag-values.js";
import { runFlags } from "./flags.js";
import { InputError } from "./input-error.js";

/** Those of `run`'s flags that say what a machine has to offer. */
const HARDWARE_FLAGS = /^--(?:gpus|gpu-api|workers|gpu-memory|host-memory|spill-dir|spill-limit|no-spill)$/;

export interface AccessFlags {
  readonly tlsCa?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly insecure?: boolean;
}

export interface ClusterFlags extends AccessFlags {
  readonly cluster?: string;
  readonly agents?: number;
  readonly clusterTimeout?: number;
}

const accessFlags = (): Option[] => [
  flag("--tls-ca <file>", "the authority that has signed the server's and the agents' certificates", path),
  flag("--tls-cert <file>", "this machine's certificate", path),
  flag("--tls-key <file>", "its key", path),
  flag("--insecure", "allow addresses beyond loopback without credentials or TLS"),
];

export const listingFlags = (): Option[] =>
  grouped("Cluster:", [flag("--cluster <url>", "list the agents of this NATS server instead"), ...accessFlags()]);

export const clusterFlags = (): Option[] =>
  grouped("Cluster:", [
    flag("--cluster <url>", "also use the agents of this NATS server; local:N starts a server and N agents here"),
    flag("--agents <n>", "how many agents to wait for (default: 1)", wholeNumber(1)),
    flag(
      "--cluster-timeout <time>",
      "how long to wait for them, or for a server that is away (default: 30s)",
      duration,
    ),
    ...accessFlags(),
  ]);

export const agentFlags = (): Option[] => [
  ...grouped("Cluster:", [
    flag("--server <url>", "the NATS server").default("nats://127.0.0.1:4222"),
    flag("--name <name>", "what its devices' ids start with (default: the machine's name)"),
    flag("--listen <host[:port]>", "where it serves tiles (default: a free port of 127.0.0.1)"),
    flag("--advertise <host[:port]>", "where other machines reach that, if it differs"),
    ...accessFlags(),
  ]),
  ...runFlags().filter(({ long = "" }) => HARDWARE_FLAGS.test(long)),
];

/** Takes the flags that say how to reach a server out of `flags`, and returns them as options, with the rest. */
export function takeAccess<F extends AccessFlags>(
  servers: string,
  flags: F,
): [ClusterOptions, Omit<F, keyof AccessFlags>] {
  const { tlsCa: ca, tlsCert: cert, tlsKey: key, insecure, ...rest } = flags;
  if (servers.includes("@")) {
    throw new InputError(
      "a server's address must not hold credentials, since every user of this machine can read a command's arguments." +
        " Set NATS_USER and NATS_PASSWORD, NATS_TOKEN, or NATS_CREDS",
    );
  }
  return [{ servers, tls: (ca ?? cert ?? key) === undefined ? undefined : { ca, cert, key }, insecure }, rest];
}

/** Replaces the flags of a cluster by the library's one option. */
export function withCluster<F extends ClusterFlags>(
  flags: F,
): Omit<F, keyof ClusterFlags> & { cluster?: ClusterOptions } {
  const [access, { cluster, agents, clusterTimeout: timeout, ...rest }] = takeAccess(flags.cluster ?? "", flags);
  if (cluster === undefined && (agents ?? timeout ?? access.tls ?? access.insecure) !== undefined)
    throw new InputError("--agents, --cluster-timeout, --insecure and the --tls flags go with --cluster");
  return {
    ...(rest as Omit<F, keyof ClusterFlags>),
    cluster: cluster === undefined ? undefined : { ...access, agents, timeout },
  };
}
