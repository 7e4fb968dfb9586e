import { hostname } from "node:os";
import { invalid, show } from "@millrace/base";
import { type Access, CREDENTIALS_NEEDED, hostnameOf, isLoopback, unsafe } from "../access.js";

const EVERY_ADDRESS = ["0.0.0.0", "::"];

/** Where an agent's tile server listens, and what it tells the others. A URL without a port has none yet. */
export interface Addresses {
  readonly listen: URL;
  readonly advertise: URL;
  readonly isExposed: boolean;
}

/** Throws if either is beyond loopback without what that needs. */
export function addressesOf(access: Access, listenText = "127.0.0.1", advertiseText?: string): Addresses {
  const listen = parse(listenText, "--listen");
  const ownName = EVERY_ADDRESS.includes(hostnameOf(listen)) ? hostname() : listen.hostname;
  const advertise = parse(advertiseText ?? ownName, "--advertise");
  const exposed = access.insecure ? undefined : [listen, advertise].find((url) => !isLoopback(url));
  const lacking = [
    access.credentials ? [] : CREDENTIALS_NEEDED,
    access.pem.cert ? [] : "TLS (--tls-cert and --tls-key)",
  ];
  if (exposed && lacking.flat().length > 0) throw unsafe(`the address ${exposed.host}`, lacking.flat());
  return { listen, advertise, isExposed: exposed !== undefined };
}

/** The scheme is one that has no usual port, which a URL would leave out. */
function parse(text: string, flag: string): URL {
  const url = URL.canParse(`tcp://${text}`) ? new URL(`tcp://${text}`) : undefined;
  if (url?.hostname && url.href === `tcp://${url.host}`) return url;
  throw invalid(`${flag} takes HOST or HOST:PORT, with an IPv6 address in brackets, not ${show(text)}`);
}
