import { pathToFileURL } from "node:url";
import { type Driver, DriverError } from "./driver.js";
import { openDriver } from "./native-driver.js";

interface StandIn {
  /** It is given the class to throw, since it cannot know which copy of this package loaded it. */
  openDriver(errorClass: typeof DriverError): Driver;
}

/** NVIDIA's driver, or the stand-in from the module whose path or URL is in MILLRACE_CUDA_DRIVER, as tests set it. */
export async function loadDriver(): Promise<Driver> {
  const module = process.env.MILLRACE_CUDA_DRIVER;
  if (!module) return openDriver();
  const url = module.startsWith("file:") ? module : pathToFileURL(module).href;
  return ((await import(url)) as StandIn).openDriver(DriverError);
}
