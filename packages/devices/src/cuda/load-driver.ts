import { pathToFileURL } from "node:url";
import type { Driver } from "./driver.js";
import { openDriver } from "./native-driver.js";

/** NVIDIA's driver, or the stand-in from the module whose path or URL is in MILLRACE_CUDA_DRIVER, as tests set it. */
export async function loadDriver(): Promise<Driver> {
  const module = process.env.MILLRACE_CUDA_DRIVER;
  if (!module) return openDriver();
  const url = module.startsWith("file:") ? module : pathToFileURL(module).href;
  return ((await import(url)) as { openDriver(): Driver }).openDriver();
}
