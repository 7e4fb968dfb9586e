// How the threads of a workgroup share the lines along an axis. A line is cut into chunks, and a team of threads takes
// one chunk of one line, which is its job.
import type { Shape } from "@millrace/runtime";
import { lines, times } from "../wgsl/text.js";
import { volume } from "./arguments.js";
import { THREADS, type Writing } from "./shader-pass.js";

/** An array as one of its axes sees it: the extent of that axis, and the volumes of those before and after it. */
export type Lines = readonly [outer: number, length: number, inner: number];

export interface Teams {
  /** How many neighbouring threads belong to different teams. They read neighbouring lines, which lie side by side. */
  readonly across: number;
  /** The threads in a team. */
  readonly size: number;
  /** A thread takes `rounds` times `items` elements. The loads of one round are under way together. */
  readonly items: number;
  readonly rounds: number;
}

/** So many neighbouring threads are served by one access to memory. */
const WARP = 32;
/** A team of fewer threads than this reads less than one sector of memory at a time. */
const SECTOR = 8;

export function powerOfTwoFrom(least: number): number {
  return 2 ** Math.max(0, Math.ceil(Math.log2(least)));
}

export function powerOfTwoUpTo(most: number): number {
  return 2 ** Math.max(0, Math.floor(Math.log2(most)));
}

export function linesOf(shape: Shape, axis: number): Lines {
  return [volume(shape.slice(0, axis)), shape[axis], volume(shape.slice(axis + 1))];
}

export function acrossFor(inner: number): number {
  return Math.min(WARP, powerOfTwoFrom(inner));
}

/** The smallest teams that take a chunk in one round, or else the largest. */
export function teamsFor(chunk: number, inner: number, mostItems: number, mostThreads = THREADS): Teams {
  const across = acrossFor(inner);
  const forSectors = Math.min(SECTOR / across, powerOfTwoFrom((4 * chunk) / mostItems));
  const size = Math.min(mostThreads / across, Math.max(powerOfTwoFrom(chunk / mostItems), forSectors));
  const rounds = Math.ceil(chunk / size / mostItems);
  return { across, size, rounds, items: Math.ceil(chunk / size / rounds) };
}

export function threadsOf({ across, size }: Pick<Teams, "across" | "size">, least = THREADS): number {
  return Math.max(least, across * size);
}

export interface Jobs {
  readonly groups: number;
  /** Statements for the start of the entry point. */
  readonly setUp: string;
}

/**
 * Gives each team a `job`, and each of its threads a number, `member`. A team that is left over repeats the last job,
 * since it must reach the barriers, but is not `isLive`.
 */
export function dealJobs(
  jobs: number,
  teams: Pick<Teams, "across" | "size">,
  { given }: Writing,
  threads = threadsOf(teams),
): Jobs {
  const { across, size } = teams;
  const lastJob = given(jobs - 1);
  const setUp = `
    let member = local / ${across}u % ${size}u;
    let team = group.x * ${threads / size}u + local / ${across * size}u * ${across}u + local % ${across}u;
    let isLive = team <= ${lastJob};
    let job = min(team, ${lastJob});`;
  return { groups: Math.ceil((jobs * size) / threads), setUp };
}

/**
 * Deals the chunks of all lines, numbered as an array of shape [outer, chunks, inner] is. Element `k` of a team's chunk is
 * at `start + k * inner`, up to `last`.
 */
export function dealChunks(
  [outer, length, inner]: Lines,
  chunk: number,
  teams: Teams,
  writing: Writing,
  threads?: number,
): Jobs {
  const { given } = writing;
  const chunks = Math.ceil(length / chunk);
  const { groups, setUp } = dealJobs(outer * chunks * inner, teams, writing, threads);
  const place = `
    let inner = ${given(inner)};
    let chunks = ${given(chunks)};
    let extent = ${given(length)};
    let chunk = job / inner % chunks;
    let outer = job / inner / chunks;
    let line = outer * inner + job % inner;
    let before = chunk * ${given(chunk)};
    let start = (outer * extent + before) * inner + job % inner;
    let last = min(${given(chunk)}, extent - before) - 1u;`;
  return { groups, setUp: setUp + place };
}

/** Combines expressions in a balanced tree, whose rounding error grows only with its depth. */
export function pairwise(
  terms: readonly string[],
  combine = (a: string, b: string): string => `(${a} + ${b})`,
): string {
  const half = terms.length >> 1;
  return half === 0 ? terms[0] : combine(pairwise(terms.slice(0, half), combine), pairwise(terms.slice(half), combine));
}

/**
 * Declares `NAME(own, local)`, which gives every member of a team what all their values combine to, and `NAME_of(a, b)`,
 * which is `combined`. The whole workgroup must call it, once.
 */
export function teamTotal(name: string, type: string, combined: string, teams: Pick<Teams, "across" | "size">): string {
  const { across, size } = teams;
  const pair = `fn ${name}_of(a: ${type}, b: ${type}) -> ${type} { return ${combined}; }`;
  const signature = `fn ${name}(own: ${type}, local: u32) -> ${type}`;
  if (size === 1) return `${pair}\n${signature} { return own; }`;
  const gather = (first: string, count: number, apart: number): string =>
    pairwise(
      times(count, (at) => `${name}_cells[${first} + ${at * apart * across}u]`),
      (a, b) => `${name}_of(${a}, ${b})`,
    );
  // Each level leaves a quarter of the values, and every member combines the last few by itself.
  const levels = Math.ceil(Math.log2(size) / 2) - 1;
  const level = (at: number, left = size / 4 ** (at + 1)): string =>
    `if (member < ${left}u) { ${name}_cells[local] = ${gather("local", 4, left)}; } workgroupBarrier();`;
  return `${pair}
    var<workgroup> ${name}_cells: array<${type}, ${threadsOf(teams)}>;
    ${signature} {
      let member = local / ${across}u % ${size}u;
      ${name}_cells[local] = own;
      workgroupBarrier();
      ${lines(levels, (at) => level(at))}
      return ${gather(`local - member * ${across}u`, size / 4 ** levels, 1)};
    }`;
}
