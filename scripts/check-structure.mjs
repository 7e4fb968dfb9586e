import { readFileSync } from "node:fs";
import { join } from "node:path";
import { checkCircles, checkDependencies, checkImports } from "./structure-rules.mjs";
import { listFiles, listPackages, portablePath, readManifest, ROOT } from "./workspace.mjs";

const packages = listPackages();
const manifests = packages.map(({ manifest }) => manifest);
const complaints = checkDependencies(readManifest(ROOT), manifests);
for (const { folder, manifest } of packages) {
  const files = listFiles(join(folder, "src")).filter((path) => path.endsWith(".ts"));
  const sources = new Map(files.map((file) => [portablePath(folder, file), readFileSync(file, "utf8")]));
  for (const [path, code] of sources) complaints.push(...checkImports(manifest, path, code));
  complaints.push(...checkCircles(manifest, sources));
}

for (const complaint of complaints) console.error(complaint);
if (complaints.length > 0) process.exitCode = 1;
else console.log(`Imports and dependencies of ${packages.length} packages are in order.`);
