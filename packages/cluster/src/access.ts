// Who may be reached, and how. Whoever can send a command runs code on an agent, so anything beyond loopback needs
// credentials and TLS, unless the user has said `insecure`.
import { readFileSync } from "node:fs";
import { BlockList, isIP } from "node:net";
import { checkKeys, checkOptional, invalid, messageOf, type MillraceError } from "@millrace/base";

interface Credentials {
  readonly user?: string;
  readonly password?: string;
  readonly token?: string;
  readonly file?: string;
}

interface Pem {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

export interface AccessOptions {
  readonly servers: string | readonly string[];
  readonly credentials?: Credentials;
  readonly tls?: Pem;
  readonly insecure?: boolean;
}

/** The options, checked, with the contents of their files in place of the paths. It holds secrets: never print it. */
export interface Access {
  /** Each as `host:port`. */
  readonly servers: readonly string[];
  readonly credentials: Credentials | undefined;
  readonly pem: Pem;
  /** Whether NATS must speak TLS. */
  readonly usesTls: boolean;
  readonly insecure: boolean;
  /** Whether the server must be one that refuses strangers. */
  readonly needsAuthentication: boolean;
}

const NATS_PORT = "4222";
const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** A URL's host, without the brackets of an IPv6 address. */
export function hostnameOf({ hostname }: URL): string {
  return hostname.replaceAll(/[[\]]/g, "");
}

export function isLoopback(url: URL): boolean {
  const host = hostnameOf(url);
  return isIP(host) === 0 ? host === "localhost" : LOOPBACK.check(host, isIP(host) === 6 ? "ipv6" : "ipv4");
}

export function unsafe(address: string, lacking: readonly string[]): MillraceError {
  return invalid(
    `${address} is not on loopback, so it needs ${lacking.join(", and ")}. Whoever can send a command runs code on the` +
      " agents. On a network that you trust entirely, --insecure (in a program, insecure: true) waives this",
  );
}

export const CREDENTIALS_NEEDED = "credentials for NATS (NATS_USER and NATS_PASSWORD, NATS_TOKEN, or NATS_CREDS)";

export function accessOf({ servers, credentials, tls = {}, insecure = false }: AccessOptions): Access {
  checkKeys(tls, ["ca", "cert", "key"], "cluster.tls");
  checkOptional(insecure, "boolean", "cluster.insecure");
  const urls = [servers].flat().flatMap(serverUrls);
  if (urls.length === 0) throw invalid("cluster.servers must name a NATS server");
  if ((tls.cert === undefined) !== (tls.key === undefined)) throw invalid("a TLS certificate and its key go together");
  const given = credentialsOf(credentials ?? credentialsIn(urls[0]) ?? credentialsInEnvironment());
  const usesTls = tls.ca !== undefined || urls.some(({ protocol }) => protocol === "tls:");
  const distant = insecure ? undefined : urls.find((url) => !isLoopback(url));
  const lacking = [given ? [] : CREDENTIALS_NEEDED, usesTls ? [] : "TLS (a tls:// address, or --tls-ca)"].flat();
  if (distant && lacking.length > 0) throw unsafe(`the NATS server ${distant.host}`, lacking);
  return {
    servers: urls.map(({ hostname, port }) => `${hostname}:${port || NATS_PORT}`),
    credentials: given,
    pem: { ca: read(tls.ca, "TLS authority"), cert: read(tls.cert, "TLS certificate"), key: read(tls.key, "TLS key") },
    usesTls,
    insecure,
    needsAuthentication: distant !== undefined,
  };
}

/** The error does not quote the text, which may hold a password. */
function serverUrls(text: unknown): URL[] {
  return (typeof text === "string" ? text.split(",") : [""]).map((part) => {
    const address = part.includes("://") ? part.trim() : `nats://${part.trim()}`;
    const url = URL.canParse(address) ? new URL(address) : undefined;
    if (url?.hostname && ["nats:", "tls:"].includes(url.protocol)) return url;
    throw invalid("a NATS server is given as nats://HOST:PORT or tls://HOST:PORT");
  });
}

function credentialsIn({ username, password }: URL): Credentials | undefined {
  if (password) return { user: decodeURIComponent(username), password: decodeURIComponent(password) };
  return username ? { token: decodeURIComponent(username) } : undefined;
}

function credentialsInEnvironment(): Credentials | undefined {
  const { NATS_USER: user, NATS_PASSWORD: password, NATS_TOKEN: token, NATS_CREDS: file } = process.env;
  return file ? { file } : user ? { user, password } : token ? { token } : undefined;
}

function credentialsOf(given: Credentials | undefined): Credentials | undefined {
  if (given === undefined) return undefined;
  const { user, password, token, file } = given ?? {};
  const kinds = [[user, password], [token], [file]].filter((parts) => parts.some((part) => part !== undefined));
  if (kinds.length === 1 && kinds[0].every((part) => typeof part === "string" && part !== ""))
    return { user, password, token, file: read(file, "credentials") };
  throw invalid("credentials for NATS are a user and a password, a token, or a .creds file");
}

function read(path: string | undefined, what: string): string | undefined {
  if (path === undefined) return undefined;
  // A key that is given in place of its path would otherwise be quoted in the error.
  if (typeof path !== "string" || path.includes("-----")) throw invalid(`the ${what} must be given as a file's path`);
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    throw invalid(`cannot read the ${what}: ${messageOf(error)}`);
  }
}
