import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { afterAll } from "vitest";

export const BIN = resolve(import.meta.dirname, "../../bin/millrace.js");
export const EXAMPLES = resolve(import.meta.dirname, "../../../../examples/graphs");
export const CPU_ONLY = ["--gpus", "none", "--workers", "1", "--no-costs"];

const root = mkdtempSync(join(tmpdir(), "millrace-cli-"));
afterAll(() => rmSync(root, { recursive: true }));

/** A new folder with these files. Plain objects are written as JSON. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(root, "case-"));
  for (const [name, content] of Object.entries(files)) {
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), isRaw ? content : JSON.stringify(content, undefined, 1));
  }
  return folder;
}

/** Starts the real command. `sees` resolves once its standard error has shown some text. */
export function start(cwd, args, env = {}, program = [process.execPath, BIN]) {
  const child = spawn(program[0], [...program.slice(1), ...args], {
    cwd,
    env: { ...process.env, FORCE_COLOR: undefined, NO_COLOR: undefined, ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const ended = new Promise((done) => child.on("close", (status) => done({ status, ...output })));
  const sees = (text) =>
    new Promise((done, fail) => {
      const look = () => output.stderr.includes(text) && done();
      child.stderr.on("data", look);
      look();
      void ended.then(() => fail(new Error(`the command ended without "${text}": ${output.stderr}`)));
    });
  return { child, ended, sees };
}

export function millrace(cwd, ...args) {
  return start(cwd, args).ended;
}

/** Runs graph.json on one CPU worker, and parses the report. */
export async function runJson(cwd, ...flags) {
  const { status, stdout, stderr } = await millrace(cwd, "run", "graph.json", ...CPU_ONLY, "--json", ...flags);
  if (stdout === "") throw new Error(`no report, status ${status}: ${stderr}`);
  const report = JSON.parse(stdout);
  return {
    status,
    stderr,
    report,
    values: Object.fromEntries(report.outputs.map(({ name, values }) => [name, values])),
  };
}

export function npy(descr, shape, array) {
  const header = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.join(", ")},), }`.padEnd(117);
  return Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00v\x00${header}\n`, "latin1"), Buffer.from(array.buffer)]);
}

export function readNpy(path, ArrayType = Float32Array) {
  const bytes = readFileSync(path);
  const offset = 10 + bytes.readUInt16LE(8);
  return {
    header: bytes.toString("latin1", 10, offset),
    values: [...new ArrayType(new Uint8Array(bytes.subarray(offset)).buffer)],
  };
}

export const slot = (access, type = "f32") => ({ access, type });
export const body = (name) => ({ module: "./kernels.mjs", export: name });
