import type { MillraceError } from "@millrace/memory";
import type { z } from "zod";
import { invalid } from "../checks.js";

const PROBLEMS_LISTED = 5;

export function badFile(message: string): MillraceError {
  return invalid(message, "FILE_INVALID");
}

/** Checks JSON against a schema. The error gives the place of each problem. */
export function parseWith<T>(schema: z.ZodType<T>, json: unknown, what: string): T {
  const { data, error } = schema.safeParse(json);
  if (!error) return data;
  const problems = error.issues.slice(0, PROBLEMS_LISTED).map(({ path, message }) => {
    const place = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
    return place ? `${place.replace(/^\./, "")}: ${message}` : message;
  });
  if (error.issues.length > PROBLEMS_LISTED) problems.push(`and ${error.issues.length - PROBLEMS_LISTED} more`);
  throw badFile(`${what} is not valid: ${problems.join("; ")}`);
}
