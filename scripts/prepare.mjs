// Builds the package when npm installs it from a git URL. npm knows nothing of the pnpm workspace: it has installed the
// root's dependencies, which are all that the build needs, and the packages have yet to be shown to each other.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { listPackages, ROOT } from "./workspace.mjs";

const installedByPnpm = existsSync(join(ROOT, "node_modules/.pnpm"));
if (!installedByPnpm) {
  for (const { folder, manifest } of listPackages()) {
    const link = join(ROOT, "node_modules", manifest.name);
    mkdirSync(dirname(link), { recursive: true });
    if (!existsSync(link)) symlinkSync(folder, link, "junction");
  }
  execSync("npm run --silent build", { cwd: ROOT, stdio: "inherit" });
}
