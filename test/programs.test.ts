// Every whole program in the manual, and every example, runs against the package as users get it.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { ROOT, run } from "./support/run.js";

/**
 * The `js` blocks that import the package. A `text output` block that comes next is what one must print, and a
 * `text output start` block is how that must begin. A block that opens with `// NAME.mjs` and exports something is a
 * module: it is not run, but lies beside the page's later programs.
 */
function programsIn(markdown) {
  const blocks = [...markdown.matchAll(/^```(.*)\n([\s\S]*?)^```$/gm)];
  let modules = {};
  return blocks.flatMap(({ 1: info, 2: code, index }, place) => {
    if (info !== "js" || !/ from "millrace(\/kernels)?"/.test(code)) return [];
    const name = /^\/\/ ([\w-]+\.mjs)\n/.exec(code)?.[1];
    if (name && /^export /m.test(code)) {
      modules = { ...modules, [name]: code };
      return [];
    }
    const [, nextInfo, nextText] = blocks[place + 1] ?? [];
    const line = markdown.slice(0, index).split("\n").length;
    const output = nextInfo === "text output" ? nextText : undefined;
    const outputStart = nextInfo === "text output start" ? nextText : undefined;
    return [{ line, code, modules, output, outputStart }];
  });
}

/** A page without its blocks of code, in which a `#` starts no heading and brackets make no link. */
function proseOf(path) {
  return readFileSync(path, "utf8").replaceAll(/^```.*\n[\s\S]*?^```$/gm, "");
}

/** The anchors that GitHub gives to a page's headings. */
function anchorsOf(path) {
  const headings = proseOf(path).match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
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
  const module = `// y.mjs\n${program}export const y = x;\n`;
  const blocks = [
    ["js", "fragment();\n"],
    ["js", program],
    ["text output", "1\n"],
    ["js", program],
    ["text", "2\n"],
    ["js", module],
    ["js", program],
    ["text output start", "3\n"],
  ];
  expect(programsIn(blocks.map(([info, body]) => `\`\`\`${info}\n${body}\`\`\`\n`).join("\n"))).toEqual([
    { line: 5, code: program, modules: {}, output: "1\n" },
    { line: 13, code: program, modules: {} },
    { line: 27, code: program, modules: { "y.mjs": module }, outputStart: "3\n" },
  ]);
});

describe("the manual", () => {
  const pages = ["README.md", ...filesIn("docs", ".md")];
  const programs = pages.flatMap((page) =>
    programsIn(readFileSync(join(ROOT, page), "utf8")).map((program) => ({ page, ...program })),
  );

  test("opens with a whole program and its output", () => {
    expect(programs[0]).toMatchObject({ page: "README.md", output: expect.any(String) });
  });

  test.each(programs)("$page, line $line", async ({ code, modules, output, outputStart }) => {
    const cwd = mkdtempSync(join(scratch, "program-"));
    for (const [name, text] of Object.entries({ ...modules, "program.mjs": code }))
      writeFileSync(join(cwd, name), text);
    const { status, stdout, stderr } = await run(process.execPath, ["program.mjs"], { cwd });
    expect(status, stderr).toBe(0);
    if (output !== undefined) expect(stdout).toBe(output);
    if (outputStart !== undefined) expect(stdout.slice(0, outputStart.length)).toBe(outputStart);
  });

  const besideCode = readdirSync(join(ROOT, "packages"))
    .map((name) => `packages/${name}/README.md`)
    .filter((page) => existsSync(join(ROOT, page)));

  test.each([...pages, ...besideCode])("every link in %s leads to a file, and to a heading that it has", (page) => {
    const from = join(ROOT, page);
    const links = proseOf(from).match(/(?<=\]\()(?!https:)[^)]+/g) ?? [];
    const broken = links.filter((link) => {
      const [file, anchor] = link.split("#");
      const target = file ? join(dirname(from), file) : from;
      return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  });

  test("the README links to every page", () => {
    const readme = proseOf(join(ROOT, "README.md"));
    expect(pages.slice(1).filter((page) => !readme.includes(`](${page})`))).toEqual([]);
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
