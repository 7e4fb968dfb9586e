// Provides the two software Vulkan drivers that Dawn accepts, on Linux and without root.
import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { installedOnce, installFromCondaForge, unpackFromDebian } from "./install.js";

const SWIFTSHADER_MANIFEST = "vk_swiftshader_icd.json";
/** Chromium carries a Vulkan loader too, which serves a machine that has none. */
const SWIFTSHADER_FILES = [SWIFTSHADER_MANIFEST, "libvk_swiftshader.so", "libvulkan.so.1"];
const BROWSER_FOLDERS = ["/usr/lib/chromium", "/opt/google/chrome"];

export interface SoftwareDrivers {
  /** The drivers' manifests, for `VK_DRIVER_FILES`. */
  readonly manifests: string[];
  readonly loaderFolder?: string;
}

function copySwiftShader(from: string, to: string): boolean {
  if (!SWIFTSHADER_FILES.every((file) => existsSync(join(from, file)))) return false;
  mkdirSync(to, { recursive: true });
  for (const file of SWIFTSHADER_FILES) copyFileSync(join(from, file), join(to, file));
  return true;
}

function downloadSwiftShader(cache: string, to: string): boolean {
  const root = join(cache, "chromium-common");
  try {
    return unpackFromDebian("chromium-common", root) && copySwiftShader(join(root, "usr/lib/chromium"), to);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

/** Whichever of lavapipe and SwiftShader can be had, kept in `cache` for later runs. */
export function provideSoftwareDrivers(cache: string): SoftwareDrivers {
  mkdirSync(cache, { recursive: true });
  const manifests: string[] = [];

  const lavapipe = join(cache, "lavapipe");
  if (installedOnce(lavapipe, () => installFromCondaForge("mesa-lavapipe", lavapipe))) {
    const folder = join(lavapipe, "share/vulkan/icd.d");
    manifests.push(...readdirSync(folder).map((file) => join(folder, file)));
  }

  const swiftShader = join(cache, "swiftshader");
  const hasSwiftShader = installedOnce(
    swiftShader,
    () =>
      BROWSER_FOLDERS.some((folder) => copySwiftShader(folder, swiftShader)) || downloadSwiftShader(cache, swiftShader),
  );
  if (!hasSwiftShader) return { manifests };
  return { manifests: [...manifests, join(swiftShader, SWIFTSHADER_MANIFEST)], loaderFolder: swiftShader };
}
