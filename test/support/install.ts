// Installs what tests need, without root.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export function succeeds(command: string, args: string[], cwd?: string): boolean {
  try {
    execFileSync(command, args, { cwd, stdio: "ignore", timeout: 600_000 });
    return true;
  } catch {
    return false;
  }
}

/** Runs `install` unless an earlier run finished it. */
export function installedOnce(folder: string, install: () => boolean): boolean {
  const marker = join(folder, ".complete");
  if (existsSync(marker)) return true;
  rmSync(folder, { recursive: true, force: true });
  if (!install()) return false;
  writeFileSync(marker, "");
  return true;
}

export function installFromCondaForge(name: string, to: string): boolean {
  const installer = ["micromamba", "mamba", "conda"].find((command) => succeeds(command, ["--version"]));
  if (!installer) return false;
  console.log(`Fetching conda-forge's ${name} with ${installer}, once…`);
  return succeeds(installer, ["create", "-y", "-p", to, "--override-channels", "-c", "conda-forge", name]);
}

/** Unpacks one package of Debian's, without its dependencies. */
export function unpackFromDebian(name: string, to: string): boolean {
  if (!succeeds("apt-get", ["--version"])) return false;
  console.log(`Fetching Debian's ${name}, once…`);
  const work = join(to, "apt");
  try {
    // Package lists of our own need no root, and the system's may be stale or absent.
    mkdirSync(join(work, "partial"), { recursive: true });
    const options = [`-oDir::State::Lists=${work}`, `-oDir::Cache=${work}`];
    succeeds("apt-get", [...options, "update"]);
    if (!succeeds("apt-get", [...options, "download", name], work)) return false;
    return succeeds("dpkg", ["-x", readdirSync(work).find((file) => file.endsWith(".deb")) ?? "", to], work);
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
