// The bodies of Millrace's own kernels do not travel: an agent has the same version installed.
import { fileURLToPath } from "node:url";

const KERNELS = new URL("../../kernels/", import.meta.url).href;
const SCHEME = "millrace-kernels:";

/** The folder of the package `millrace`, as it is installed here. */
export const PACKAGE_ROOT = fileURLToPath(new URL("../../../", import.meta.url));

export function portableUrlOfOwn(url: string): string {
  return url.startsWith(`${KERNELS}dist/`) ? SCHEME + url.slice(KERNELS.length) : url;
}

export function localUrlOfOwn(url: string): string {
  return url.startsWith(SCHEME) ? KERNELS + url.slice(SCHEME.length) : url;
}
