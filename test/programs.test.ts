// Every whole program in the manual, and every example, runs against the package as users get it.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { ROOT, run } from "./support/run.js";

/** The `js` blocks that import the package. A `text output` block that comes next is what one must print. */
function programsIn(markdown) {
  const blocks = [...markdown.matchAll(/^```(.*)\n([\s\S]*?)^```$/gm)];
  return blocks.flatMap(({ 1: info, 2: code, index }, place) => {
    if (info !== "js" || !/ from "millrace(\/kernels)?"/.test(code)) return [];
    const [, nextInfo, nextText] = blocks[place + 1] ?? [];
    const line = markdown.slice(0, index).split("\n").length;
    return [{ line, code, output: nextInfo === "text output" ? nextText : undefined }];
  });
}

function filesIn(folder, extension) {
  const names = readdirSync(join(ROOT, folder)).filter((name) => name.endsWith(extension));
  return names.map((name) => `${folder}/${name}`);
}

// Inside the checkout, where "millrace" means the root package.
mkdirSync(join(ROOT, ".cache"), { recursive: true });
const scratch = mkdtempSync(join(ROOT, ".cache/programs-"));
afterAll(() => rmSync(scratch, { recursive: true }));

test("programs are told from fragments, and paired with their output", () => {
  const program = 'import { x } from "millrace";\n';
  const blocks = [
    ["js", "fragment();\n"],
    ["js", program],
    ["text output", "1\n"],
    ["js", program],
    ["text", "2\n"],
  ];
  expect(programsIn(blocks.map(([info, body]) => `\`\`\`${info}\n${body}\`\`\`\n`).join("\n"))).toEqual([
    { line: 5, code: program, output: "1\n" },
    { line: 13, code: program, output: undefined },
  ]);
});

describe("the manual", () => {
  const programs = ["README.md", ...filesIn("docs", ".md")]
    .filter((page) => existsSync(join(ROOT, page)))
    .flatMap((page) => programsIn(readFileSync(join(ROOT, page), "utf8")).map((program) => ({ page, ...program })));

  test("opens with a whole program and its output", () => {
    expect(programs[0]).toMatchObject({ page: "README.md", output: expect.any(String) });
  });

  test.each(programs)("$page, line $line", async ({ code, output }) => {
    const cwd = mkdtempSync(join(scratch, "program-"));
    writeFileSync(join(cwd, "program.mjs"), code);
    const { status, stdout, stderr } = await run(process.execPath, ["program.mjs"], { cwd });
    expect(status, stderr).toBe(0);
    if (output !== undefined) expect(stdout).toBe(output);
  });
});

describe("the examples, which check their own results", () => {
  test.each(filesIn("examples", ".mjs"))("%s", async (example) => {
    const { status, stdout, stderr } = await run(process.execPath, [join(ROOT, example)], { cwd: scratch });
    expect(status, stdout + stderr).toBe(0);
  });

  test("the demo uses the CPU where there is no GPU, and says so", async () => {
    const env = { ...process.env, MILLRACE_GPU_API: "auto", NODE_OPTIONS: "--no-addons" };
    const { status, stdout, stderr } = await run(process.execPath, [join(ROOT, "examples/demo.mjs")], { env });
    expect(status, stderr).toBe(0);
    expect(stdout).toMatch(/result is correct.*cpu +[1-9]\d* tasks.*No GPU was found.*binary did not load/s);
  });
});
