import { createRequire } from "node:module";
import { invalid, type MillraceError } from "@millrace/base";
import type { z } from "zod";

const PROBLEMS_LISTED = 5;

export function badFile(message: string): MillraceError {
  return invalid(message, "FILE_INVALID");
}

/** A function that checks JSON against a schema. Its error gives the place of each problem. */
export function parserOf<T>(what: string, define: (zod: typeof z) => z.ZodType<T>): (json: unknown) => T {
  let schema: z.ZodType<T> | undefined;
  return (json) => {
    // Loading zod takes a tenth of a second, which programs that never simulate should not pay.
    schema ??= define(createRequire(import.meta.url)("zod") as typeof z);
    const { data, error } = schema.safeParse(json);
    if (!error) return data;
    const problems = error.issues.slice(0, PROBLEMS_LISTED).map(({ path, message }) => {
      const location = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
      return location ? `${location.replace(/^\./, "")}: ${message}` : message;
    });
    if (error.issues.length > PROBLEMS_LISTED) problems.push(`and ${error.issues.length - PROBLEMS_LISTED} more`);
    throw badFile(`${what} is not valid: ${problems.join("; ")}`);
  };
}
