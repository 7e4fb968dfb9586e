// Gathers the built packages into dist/, which is what users install. Each package keeps its layout, so it still finds
// its worker files and assets by relative URL; only imports of one package by another are rewritten.
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { listFiles, listPackages, portablePath, readManifest, ROOT, SCOPE } from "./workspace.mjs";

const OUT = join(ROOT, "dist");
const NOT_SHIPPED = /^(src|test|scripts|node_modules|package\.json|tsconfig\.json|.*\.md)$/;
const SIBLING_IMPORT = new RegExp(`(?<=\\b(?:from |import |import\\())"(${SCOPE}[^"]+)"`, "g");
/** What the public declarations build on, so that they check under any tsconfig. */
const TYPE_REFERENCES = '/// <reference lib="esnext.disposable" />\n/// <reference types="node" />\n';
/** Each entry point of the root loads this first, since in a bundle any other module might fail before it. */
const BUNDLE_CHECK = join(OUT, "library/dist/bundle-check.js");

const packages = listPackages();
const entryPoints = new Map(
  packages.flatMap(({ name, manifest }) =>
    Object.entries(manifest.exports).map(([path, file]) => [manifest.name + path.slice(1), join(OUT, name, file)]),
  ),
);

/** @param {string} code @param {string} path Where the code will be. @returns {string} */
function withRelativeImports(code, path) {
  return code.replaceAll(SIBLING_IMPORT, (_, specifier) => {
    const entryPoint = entryPoints.get(specifier);
    if (!entryPoint) throw new Error(`${path} imports ${specifier}, which no package exports.`);
    return JSON.stringify(portablePath(dirname(path), entryPoint));
  });
}

/** @returns {Map<string, Buffer>} The contents of dist/, by path. */
function collect() {
  const { version, exports } = readManifest(ROOT);
  const files = new Map();
  for (const { name, folder } of packages) {
    files.set(join(OUT, name, "package.json"), Buffer.from(`${JSON.stringify({ version, type: "module" })}\n`));
    for (const source of listFiles(folder, NOT_SHIPPED).filter((file) => !file.endsWith(".tsbuildinfo"))) {
      const path = join(OUT, name, relative(folder, source));
      const bytes = readFileSync(source);
      files.set(path, /\.(js|d\.ts)$/.test(path) ? Buffer.from(withRelativeImports(String(bytes), path)) : bytes);
    }
  }
  for (const file of [exports["."], exports["./kernels"]]) {
    const path = join(ROOT, file);
    files.set(path, Buffer.from(`import "./${portablePath(dirname(path), BUNDLE_CHECK)}";\n${files.get(path)}`));
  }
  const declarations = join(ROOT, exports["."].replace(/\.js$/, ".d.ts"));
  return files.set(declarations, Buffer.from(TYPE_REFERENCES + files.get(declarations)));
}

// Unchanged files are left alone, so that building again does not disturb a program that is running.
const files = collect();
for (const [path, bytes] of files) {
  if (existsSync(path) && readFileSync(path).equals(bytes)) continue;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes);
  if (bytes.toString("utf8", 0, 2) === "#!") chmodSync(path, 0o755);
}
for (const path of listFiles(OUT)) if (!files.has(path)) rmSync(path);
