import { formatCount } from "../graph/wording.js";
import type { InputError } from "../input-error.js";
import { plain, plainLines, stderrColours } from "./text.js";

const MAX_PROBLEMS = 200;
const { bold, dim, red, yellow } = stderrColours;

export function note(message: string): void {
  process.stderr.write(`${plainLines(message)}\n`);
}

export function warn(message: string): void {
  process.stderr.write(`${yellow("warning:")} ${plainLines(message)}\n`);
}

export function complain(message: string): void {
  process.stderr.write(`${red("error:")} ${plainLines(message)}\n`);
}

/** One line for each mistake, starting as compilers' do, so that editors can jump to it. */
export function showInputError({ message, problems }: InputError): void {
  for (const { file, line, column, path, message: problem } of problems.slice(0, MAX_PROBLEMS)) {
    const where = path ? ` ${dim(`(${plain(path.slice(0, 200))})`)}` : "";
    process.stderr.write(`${bold(`${plain(file)}:${line}:${column}:`)} ${plainLines(problem)}${where}\n`);
  }
  if (problems.length > MAX_PROBLEMS) note(`... and ${formatCount(problems.length - MAX_PROBLEMS)} more`);
  complain(message);
}
