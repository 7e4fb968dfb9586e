// The rules that hold the workspace's structure. Each function returns its complaints.
import { isBuiltin } from "node:module";
import { posix } from "node:path";
import { SCOPE } from "./workspace.mjs";

/** @import { Manifest } from "./workspace.mjs" */

const FOUNDATIONS = ["base", "base/elements", "formats"];

/**
 * What each package may import of the others: at any time, or only with `import()`. Each names only packages above it.
 * @type {Record<string, { always: string[], lazily?: string[] }>}
 */
const DIRECTIONS = {
  base: { always: [] },
  formats: { always: ["base"] },
  compiler: { always: ["base"] },
  memory: { always: FOUNDATIONS },
  scheduler: { always: ["base", "memory"] },
  devices: { always: [...FOUNDATIONS, "compiler", "compiler/folder", "memory", "scheduler"] },
  cluster: { always: [...FOUNDATIONS, "memory", "scheduler", "devices", "devices/early"] },
  runtime: { always: [...FOUNDATIONS, "memory", "scheduler", "devices"], lazily: ["cluster"] },
  simulator: { always: ["base", "memory", "scheduler", "devices", "runtime", "runtime/engine"] },
  report: { always: ["base", "runtime", "runtime/engine"] },
  kernels: { always: ["devices/native", "runtime"] },
  library: { always: ["runtime", "simulator", "simulator/advice", "report"] },
  benchmarks: { always: [...FOUNDATIONS, "devices", "library", "kernels"] },
  cli: {
    always: [...FOUNDATIONS, "devices", "devices/early", "library", "kernels"],
    lazily: ["benchmarks", "cluster", "runtime/engine"],
  },
};

const STATIC_IMPORT = /^(?:import |(?:import|export) (type )?[\w\s{},*$]*? from )"([^"]+)"/gm;
const DYNAMIC_IMPORT = /\bimport\("([^"]+)"\)/g;

/** @param {string} code @returns {{ specifier: string, loadsAtOnce: boolean }[]} */
function importsIn(code) {
  return [
    ...Array.from(code.matchAll(STATIC_IMPORT), ([, type, specifier]) => ({ specifier, loadsAtOnce: !type })),
    ...Array.from(code.matchAll(DYNAMIC_IMPORT), ([, specifier]) => ({ specifier, loadsAtOnce: false })),
  ];
}

/**
 * @param {Manifest} manifest @param {string} path From the package's folder.
 * @param {{ specifier: string, loadsAtOnce: boolean }} use @returns {string | undefined}
 */
function objection(manifest, path, { specifier, loadsAtOnce }) {
  if (specifier.startsWith(".")) {
    return posix.join(path, "..", specifier).startsWith("src/") ? undefined : "is outside its src folder";
  }
  if (specifier.startsWith(SCOPE)) {
    const { always = [], lazily = [] } = DIRECTIONS[manifest.name.slice(SCOPE.length)] ?? {};
    const sibling = specifier.slice(SCOPE.length);
    if (lazily.includes(sibling)) return loadsAtOnce ? "must be loaded with import()" : undefined;
    return always.includes(sibling) ? undefined : "is against the direction of imports";
  }
  const dependency = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
  const isDeclared = dependency in { ...manifest.dependencies, ...manifest.optionalDependencies };
  return isBuiltin(specifier) || isDeclared ? undefined : "is not among its dependencies";
}

/** @param {Manifest} manifest @param {string} path From the package's folder. @param {string} code @returns {string[]} */
export function checkImports(manifest, path, code) {
  return importsIn(code).flatMap((use) => {
    const reason = objection(manifest, path, use);
    return reason ? [`${manifest.name}: ${path} imports "${use.specifier}", which ${reason}.`] : [];
  });
}

/**
 * Finds circles among one package's files, counting imports of types. The direction of imports rules out any between
 * packages.
 * @param {Manifest} manifest @param {Map<string, string>} sources The code of each file, by its path from the package's folder.
 * @returns {string[]}
 */
export function checkCircles(manifest, sources) {
  const visited = new Set();
  /** @param {string} path @param {string[]} importers The chain of imports that has led here. @returns {string[]} */
  function visit(path, importers) {
    if (importers.includes(path)) {
      const circle = [...importers.slice(importers.indexOf(path)), path];
      return [`${manifest.name}: these files import each other in a circle: ${circle.join(" → ")}.`];
    }
    if (visited.has(path)) return [];
    visited.add(path);
    return importsIn(sources.get(path) ?? "")
      .filter(({ specifier }) => specifier.startsWith("."))
      .flatMap(({ specifier }) =>
        visit(posix.join(path, "..", specifier.replace(/\.js$/, ".ts")), [...importers, path]),
      );
  }
  return [...sources.keys()].flatMap((path) => visit(path, []));
}

/**
 * Users install the root alone, so it must list exactly what the packages need; and npm builds a git checkout from the
 * root's list, so that must have their type definitions too.
 * @param {Manifest} root @param {Manifest[]} manifests @returns {string[]}
 */
export function checkDependencies(root, manifests) {
  return /** @type {const} */ (["dependencies", "optionalDependencies", "devDependencies"]).flatMap((field) => {
    const isForBuild = field === "devDependencies";
    const needs = manifests
      .flatMap(({ name: user, [field]: versions = {} }) =>
        Object.entries(versions).map(([name, version]) => ({ user, name, version })),
      )
      .filter(({ name }) => (isForBuild ? name.startsWith("@types/") : !name.startsWith(SCOPE)));
    const missing = needs.filter(({ name, version }) => root[field]?.[name] !== version);
    const unused = Object.keys(root[field] ?? {}).filter((name) => !needs.some((need) => need.name === name));
    return [
      ...missing.map(({ user, name, version }) => `The root's ${field} need "${name}": "${version}", as ${user} has.`),
      ...(isForBuild ? [] : unused.map((name) => `The root's ${field} list "${name}", which no package uses.`)),
    ];
  });
}
