import { messageOf } from "@millrace/base";
import { afterAll } from "vitest";
import { listAdapters } from "../../../../devices/src/adapters/list-adapters.js";
import { loadDriver } from "../../../../devices/src/cuda/load-driver.js";
import { Dawn } from "./dawn.js";
import { javascript } from "./javascript.js";
import type { Judge } from "./judge.js";
import { Card, interpreter } from "./ptx.js";
import type { Dispatch, Runner } from "./runner.js";

const { card: description } = (await listAdapters("auto")).adapters.find((adapter) => adapter.card) ?? {};
const cards = description ? [new Card(await loadDriver(), description)] : [];

/** Absent on a machine with no WebGPU adapter. */
export const dawn = await Dawn.open();

/** Every way to run what the compiler makes. */
export const ours: Runner[] = [javascript, interpreter, ...cards];

afterAll(() => {
  for (const card of cards) card.close();
  dawn?.device.destroy();
});

/** Dawn runs beside ours where it can, which shows that the test expects what WGSL says. */
function runnersFor({ wgsl }: Dispatch) {
  return dawn?.takes(wgsl) ? [dawn, ...ours] : ours;
}

/** How many wrong values are spelled out for one runner. */
const MOST_SHOWN = 4;

/** Runs on every runner, even after one has failed, and gives a line for each that is wrong. */
export async function faultsOf(dispatch: Dispatch, judge: Judge, runners = runnersFor(dispatch)) {
  const faults: string[] = [];
  for (const runner of runners) {
    const wrong = await runner
      .run(dispatch)
      .then(judge, (error) => [`${messageOf(error)}${error.line ? ` (line ${error.line})` : ""}`]);
    const more = wrong.length > MOST_SHOWN ? `; and ${wrong.length - MOST_SHOWN} more` : "";
    if (wrong.length > 0) faults.push(`${runner.name}: ${wrong.slice(0, MOST_SHOWN).join("; ")}${more}`);
  }
  return faults;
}

export function expectNone(faults: string[], details = "") {
  if (faults.length > 0) throw new Error([...faults, details].join("\n").trim());
}
