import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { PrivateFolder } from "@millrace/formats";
import { localUrlOfOwn, PACKAGE_ROOT } from "../own-modules.js";
import type { ModuleCommand } from "../protocol.js";

const LABEL = "millrace-modules";
/** A shipped file never lands in a folder of this name, because in the mirror those are links to real ones. */
const PACKAGES = "node_modules";
const SHIPPED_PACKAGES = "node_modules_";

/**
 * The driver's modules, in a private folder that repeats the driver's paths, so that their relative imports hold.
 *
 * Node looks for a package in each folder above the importing module. Links in those make it find what is installed on this
 * machine: first beside the module's own path, then from the agent's working folder, and last Millrace itself.
 */
export class ModuleMirror {
  readonly #folder: PrivateFolder;
  readonly #root: string;

  constructor() {
    PrivateFolder.sweep(tmpdir(), LABEL);
    this.#folder = new PrivateFolder(tmpdir(), LABEL);
    let root = this.#folder.path;
    link(PACKAGE_ROOT, join(root, PACKAGES, "millrace"));
    const installed = createRequire(join(process.cwd(), "index.js")).resolve.paths("any") ?? [];
    for (const packages of installed.filter((path) => existsSync(path)).toReversed()) {
      root = join(root, "_");
      link(packages, join(root, PACKAGES));
    }
    this.#root = join(root, "driver");
  }

  add(module: ModuleCommand): void {
    const segments = segmentsOf(module.url);
    const path = this.#pathOf(segments);
    if ("linkTo" in module) return link(this.#pathOf(segmentsOf(module.linkTo)), path);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, module.content);
    for (let depth = 0; depth < segments.length; depth++) {
      const above = segments.slice(0, depth);
      const [packages, mirrored] = [join("/", ...above, PACKAGES), join(this.#pathOf(above), PACKAGES)];
      if (existsSync(packages) && !existsSync(mirrored)) link(packages, mirrored);
    }
  }

  /** What to import here for a URL or a package name of the driver's. */
  localUrlOf(url: string): string {
    if (!url.startsWith("file:")) return localUrlOfOwn(url);
    const { search, hash } = new URL(url);
    return pathToFileURL(this.#pathOf(segmentsOf(url))).href + search + hash;
  }

  /** Makes an error's text name the driver's paths. */
  inDriverTerms(text: string): string {
    return text.replaceAll(pathToFileURL(this.#root).href, "file://").replaceAll(this.#root, "");
  }

  remove(): void {
    this.#folder.remove();
  }

  #pathOf(segments: readonly string[]): string {
    return join(
      this.#root,
      ...segments.map((name) => (name === PACKAGES ? SHIPPED_PACKAGES : name.replace(/^([A-Za-z]):$/, "$1"))),
    );
  }
}

/** The driver may be on another system, so its URL is read in the same way on all. */
function segmentsOf(url: string): string[] {
  return fileURLToPath(`file://${new URL(url).pathname}`, { windows: false })
    .split("/")
    .slice(1);
}

function link(target: string, path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path, "junction");
}
