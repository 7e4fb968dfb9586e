import { checkInteger, checkKeys, checkTimeout, invalid } from "@millrace/base";
import type { ClusterOptions } from "../types/cluster.js";

const KEYS = ["servers", "agents", "timeout", "credentials", "tls", "insecure"];
/** Local agents are called a to z. */
const MOST_LOCAL_AGENTS = 26;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The cluster package checks the addresses and the credentials, once it has been loaded. */
export interface ClusterSettings extends ClusterOptions {
  readonly agents: number;
  readonly timeout: number;
  /** For `local:N`. */
  readonly localAgents: number | undefined;
}

export function clusterSettingsOf(given: string | ClusterOptions): ClusterSettings {
  const options = typeof given === "string" ? { servers: given } : given;
  checkKeys(options, KEYS, "cluster, unless it is a string,");
  const { servers, timeout = 30_000 } = options;
  const count = typeof servers === "string" ? /^local(?::(.*))?$/s.exec(servers) : null;
  const localAgents = count ? checkInteger(Number(count[1]), 1, MOST_LOCAL_AGENTS, "the N of local:N") : undefined;
  const agents = checkInteger(options.agents ?? localAgents ?? 1, 1, localAgents ?? Infinity, "cluster.agents");
  if (count && (options.credentials ?? options.tls))
    throw invalid("local:N makes its own credentials, and takes no TLS");
  return {
    ...options,
    agents,
    localAgents,
    timeout: Math.min(LONGEST_TIMER_MS, checkTimeout(timeout, "cluster.timeout")),
  };
}
