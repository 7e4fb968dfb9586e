import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { messageOf, MillraceError } from "@millrace/base";
import {
  AuthorizationError,
  connect,
  type ConnectionOptions,
  credsAuthenticator,
  type NatsConnection,
} from "@nats-io/transport-node";
import { type Access, hostnameOf } from "../access.js";
import { inboxPrefix, type Side } from "./subjects.js";

const CONNECT_TIMEOUT_MS = 5000;

/** Once open, the connection comes back by itself, however long its server is away. */
export async function connectToNats(access: Access, side: Side): Promise<NatsConnection> {
  const { servers, credentials: { user, password, token, file } = {} } = access;
  const refusal = (reason: string, cause?: unknown): MillraceError =>
    new MillraceError("CLUSTER_FAILED", `cannot use the NATS server at ${servers.join(", ")}: ${reason}`, { cause });
  const connection = await connect({
    servers: [...servers],
    name: `millrace ${side}`,
    inboxPrefix: inboxPrefix(side),
    ...(file ? { authenticator: credsAuthenticator(Buffer.from(file)) } : { user, pass: password, token }),
    tls: access.usesTls ? tlsOptionsOf(access) : undefined,
    timeout: CONNECT_TIMEOUT_MS,
    pingInterval: CONNECT_TIMEOUT_MS,
    maxReconnectAttempts: -1,
    // The other side takes one that stays away for half a second, while the server is there, to have gone.
    reconnectTimeWait: 50,
    reconnectJitter: 50,
    reconnectJitterTLS: 50,
    // The servers that a server names have not been checked against the rules in access.ts.
    ignoreClusterUpdates: true,
  }).catch((error: unknown) => {
    if (!(error instanceof AuthorizationError)) throw refusal(messageOf(error), error);
    throw refusal(access.credentials ? "it refused the credentials" : "it wants credentials, and none were given");
  });
  if (!access.needsAuthentication || connection.info?.auth_required) return connection;
  await connection.close();
  throw refusal("it lets anyone in, so anyone could run code on the agents. Give it users, or pass --insecure");
}

function tlsOptionsOf({ servers, pem }: Access): ConnectionOptions["tls"] {
  const hosts = servers.map((server) => hostnameOf(new URL(`nats://${server}`)));
  const options = {
    ...pem,
    // The client does not tell Node which IP address it dialled, so Node would look for "localhost" in the certificate.
    checkServerIdentity(_name: string, certificate: PeerCertificate): Error | undefined {
      const errors = hosts.map((host) => checkServerIdentity(host, certificate));
      return errors.every(Boolean) ? errors[0] : undefined;
    },
  };
  return options;
}

/** Passes on what the server objects to, such as a missing permission. Otherwise that would only show as silence. */
export async function relayServerErrors(connection: NatsConnection, warn: (message: string) => void): Promise<void> {
  for await (const status of connection.status()) if (status.type === "error") warn(`NATS: ${status.error.message}`);
}
