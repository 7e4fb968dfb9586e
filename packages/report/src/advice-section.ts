import type { Advice, Prediction } from "@millrace/runtime";
import { type Content, type Markup, markup } from "./html.js";
import { formatMs, formatShare } from "./page/format.js";

/** The flag and the option that make the change, and what else it takes. */
function waysTo({ flag, options = {}, how }: Prediction): Content {
  const settings = Object.entries(options).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const [first, second] = [...(flag ? [flag] : []), ...settings].map((text) => markup`<code>${text}</code>`);
  return [first ?? "", second ? markup` or ${second}` : "", first && how ? ", " : "", how ?? ""];
}

function row(prediction: Prediction): Markup {
  const { summary, predictedMs, gain } = prediction;
  const share = formatShare(gain, 1);
  return markup`<li><strong>${summary}</strong><span class="ways">${waysTo(prediction)}</span>
<span class="gain">${formatMs(predictedMs)}, ${share} less<span class="meter"><span style="width: ${share}"></span></span></span></li>`;
}

export function adviceSection({ helpful, unhelpful, replayedMs, withheld }: Advice, spanMs: number): Markup {
  const notes = [
    withheld && `There are no predictions for this run, because ${withheld}.`,
    !withheld && helpful.length === 0 && "None of the changes that were tried would save much of the time.",
    unhelpful.length > 0 && `Little or no gain: ${unhelpful.map(({ summary }) => summary).join("; ")}.`,
  ];
  const method =
    replayedMs === undefined
      ? ""
      : markup`<p class="note">The simulator replays the recorded graph with its measured times, one change at a time.
With no change it takes ${formatMs(replayedMs)}, against the ${formatMs(spanMs)} that were recorded.</p>`;
  return markup`<section id="advice"><h2>What would help</h2>
<ul>${helpful.map(row)}</ul>
${notes.map((note) => (note ? markup`<p>${note}</p>` : ""))}${method}</section>`;
}
