import { isAbsolute, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { invalid, show } from "@millrace/base";
import { resolveModule } from "@millrace/devices";

/** Undefined if the specifier is no path. A path on Windows also parses as a URL, so this must be asked first. */
export function urlOfPath(specifier: string): string | undefined {
  return isAbsolute(specifier) || /^\.\.?[/\\]/.test(specifier) ? pathToFileURL(resolve(specifier)).href : undefined;
}

/** Their absolute URLs, fixed now, so that a worker that starts after a change of directory loads the same files. */
export function resolveWorkerImports(specifiers: readonly string[]): Promise<string[]> {
  const folder = process.cwd();
  return Promise.all(
    specifiers.map(async (specifier, at) => {
      const url =
        urlOfPath(specifier) ?? (URL.canParse(specifier) ? specifier : await resolveModule(specifier, folder));
      if (url) return url;
      throw invalid(
        `workerImports[${at}] is ${show(specifier)}, but no such package or export can be found from ${folder}.` +
          " Install it there, or give the URL from import.meta.resolve()",
      );
    }),
  );
}
