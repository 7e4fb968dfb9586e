import { readdirSync, readFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

/**
 * @typedef {Record<string, string>} Versions
 * @typedef {object} Manifest
 * @property {string} name
 * @property {string} version
 * @property {Record<string, string>} exports
 * @property {Versions} [dependencies]
 * @property {Versions} [optionalDependencies]
 * @property {Versions} [devDependencies]
 * @typedef {{ name: string, folder: string, manifest: Manifest }} Package `name` is without the scope.
 */

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const SCOPE = "@millrace/";

/** @param {string} folder @returns {Manifest} */
export function readManifest(folder) {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

/** @returns {Package[]} */
export function listPackages() {
  const inPackages = readdirSync(join(ROOT, "packages"), { withFileTypes: true }).filter((item) => item.isDirectory());
  return [...inPackages.map(({ name }) => join(ROOT, "packages", name)), join(ROOT, "benchmarks")].map((folder) => {
    const manifest = readManifest(folder);
    return { name: manifest.name.slice(SCOPE.length), folder, manifest };
  });
}

/**
 * The files under `folder`, without hidden ones and without those at the top that `skip` matches.
 * @param {string} folder @param {RegExp} [skip] @returns {string[]}
 */
export function listFiles(folder, skip) {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".") && name !== "__pycache__" && !skip?.test(name))
    .flatMap((item) => (item.isDirectory() ? listFiles(join(folder, item.name)) : join(folder, item.name)));
}

/** A relative path with forward slashes on every system. @param {string} from @param {string} to @returns {string} */
export function portablePath(from, to) {
  return relative(from, to).replaceAll(sep, "/");
}
