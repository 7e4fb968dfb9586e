import { isAbsolute, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { invalid, show } from "@millrace/base";
import { resolveModule } from "@millrace/devices";

/** Their absolute URLs, fixed now, so that a worker that starts after a change of directory loads the same files. */
export function resolveWorkerImports(specifiers: readonly string[]): Promise<string[]> {
  const folder = process.cwd();
  return Promise.all(
    specifiers.map(async (specifier, at) => {
      // A path on Windows also parses as a URL, whose scheme is the drive.
      if (isAbsolute(specifier) || /^\.\.?[/\\]/.test(specifier)) return pathToFileURL(resolve(specifier)).href;
      const url = URL.canParse(specifier) ? specifier : await resolveModule(specifier, folder);
      if (url) return url;
      throw invalid(
        `workerImports[${at}] is ${show(specifier)}, but no such package or export can be found from ${folder}.` +
          " Install it there, or give the URL from import.meta.resolve()",
      );
    }),
  );
}
