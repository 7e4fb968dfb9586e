import * as millrace from "millrace";
import { test } from "vitest";
import * as inline from "./inline.cjs";
import * as typescript from "./typescript/report.ts";

test("inline bodies", () => inline.report(millrace), 60_000);
test("TypeScript modules", () => typescript.report(), 60_000);
