export interface ClusterOptions {
  /** The NATS server, as `nats://HOST:PORT`, or several of one cluster. `local:N` starts one here, with N agents. */
  readonly servers: string | readonly string[];
  /** How many agents to wait for. Default 1. Any others that are free, now or later, join too. */
  readonly agents?: number;
  /** How long to wait for them, in milliseconds. Default 30,000. */
  readonly timeout?: number;
  /**
   * For NATS. `file` is a `.creds` file. Default: the environment variables `NATS_USER` and `NATS_PASSWORD`,
   * `NATS_TOKEN`, or `NATS_CREDS`.
   */
  readonly credentials?:
    | { readonly user: string; readonly password: string }
    | { readonly token: string }
    | { readonly file: string };
  /** Paths of PEM files. `ca` has signed the certificates of the server and the agents. The others are one's own. */
  readonly tls?: { readonly ca?: string; readonly cert?: string; readonly key?: string };
  /** Allows addresses beyond loopback without credentials or TLS. Whoever reaches the server can then run code on agents. */
  readonly insecure?: boolean;
}
