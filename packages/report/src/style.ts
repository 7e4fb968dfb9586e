import { Markup } from "./html.js";

/** In each scheme, failure is darker than every other bar, and no kernel is red or pink. */
const COLOURS = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #ffffff; --ink: #161b26; --muted: #5f6b7e; --rule: #e2e6ec; --track: #f4f6f9; --link: #2553c9;
  --on-bar: #ffffff; --hidden: #17936f; --exposed: #dd7410; --failed: #a30818; --on-failed: #ffffff; --memory: #b3c1dc;
  --kernel-0: #3563d9; --kernel-1: #8552d6; --kernel-2: #168bb0; --kernel-3: #7d8a1c; --kernel-4: #bb4fc4;
  --kernel-5: #96703c; --kernel-6: #7c85f0; --kernel-7: #44757d; --kernel-other: #858b96;
  --failed-stripes: repeating-linear-gradient(135deg, var(--failed) 0 3px, var(--on-failed) 3px 4px);
  --budget-dashes: repeating-linear-gradient(90deg, var(--muted) 0 4px, #0000 4px 6px) center / 100% 1px no-repeat;
  --fading: linear-gradient(90deg, var(--kernel-0) 50%, color-mix(in srgb, var(--kernel-0) 40%, #0000) 50%);
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1117; --card: #171b24; --ink: #e8ebf1; --muted: #98a3b5; --rule: #2a3140; --track: #1d222d; --link: #8fb0ff;
    --on-bar: #0e1117; --hidden: #3fc79e; --exposed: #f5a04a; --failed: #ff3b47; --memory: #43537a;
    --kernel-0: #7fa4ff; --kernel-1: #b994f8; --kernel-2: #55c2e6; --kernel-3: #b9c757; --kernel-4: #ea9cf0;
    --kernel-5: #c9ab7e; --kernel-6: #cdd5ff; --kernel-7: #a5dcd8; --kernel-other: #9ca3af;
  }
}`;

const FRAME = `
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  max-width: 1400px; margin: 0 auto; padding: 32px 28px 0; background: var(--page); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere;
}
main { padding-bottom: 32px; }
h1, h2, p, dl, dd, ul, pre { margin: 0; }
ul { padding: 0; list-style: none; }
h1 { color: var(--muted); font-size: 15px; font-weight: 500; }
h2 { font-size: 15px; font-weight: 600; }
a { color: var(--link); text-underline-offset: 2px; }
dt, .note { color: var(--muted); font-size: 12px; }
.verdict { margin: 2px 0 6px; font-size: 28px; font-weight: 650; line-height: 1.25; letter-spacing: -0.015em; }
.setback { color: var(--failed); }
.evidence { max-width: 92ch; color: var(--muted); font-size: 15px; white-space: pre-line; }
.badge {
  display: inline-block; margin-left: 10px; padding: 0 9px; border-radius: 99px; background: var(--exposed);
  color: var(--on-bar); font-size: 12px; font-weight: 600;
}
.figures { display: flex; flex-wrap: wrap; gap: 10px 44px; margin: 22px 0; }
.figures dd { font-size: 20px; font-weight: 600; }
section { margin-top: 16px; padding: 16px 20px; border: 1px solid var(--rule); border-radius: 12px; background: var(--card); }
.toolbar, .zoom, .legend, .help, .pager {
  display: flex; flex-wrap: wrap; align-items: center; gap: 6px; color: var(--muted); font-size: 12.5px;
}
.toolbar { gap: 6px 14px; margin-bottom: 8px; }
.toolbar h2 { color: var(--ink); }
button, input[type="search"], input[type="number"] {
  min-width: 30px; padding: 2px 9px; border: 1px solid var(--rule); border-radius: 7px; background: var(--card);
  color: var(--ink); font: inherit;
}
button:enabled { cursor: pointer; }
button:enabled:hover { background: var(--track); }
button:disabled { opacity: 0.4; }
.pager { margin-top: 8px; }
.pager input { width: 6em; }
.inline { display: flex; flex-wrap: wrap; gap: 2px 16px; }`;

const TIMELINE = `
.toolbar label { display: flex; align-items: center; gap: 4px; margin-left: auto; }
.zoom output { min-width: 7.5em; margin-right: 4px; text-align: right; }
canvas { display: block; width: 100%; cursor: grab; touch-action: pan-y; -webkit-tap-highlight-color: #0000; }
canvas:active { cursor: grabbing; }
.legend, .help { gap: 4px 18px; margin-top: 8px; }
.help { padding-top: 8px; border-top: 1px solid var(--rule); }
kbd { padding: 0 5px; border: 1px solid var(--rule); border-radius: 4px; background: var(--track); color: var(--ink); font: inherit; }
.swatch { display: inline-block; width: 10px; height: 10px; margin-right: 7px; border-radius: 3px; }
#tooltip {
  position: fixed; top: 0; left: 0; width: max-content; max-width: min(380px, 100vw - 32px); max-height: 50vh;
  padding: 8px 12px; overflow: hidden; border: 1px solid var(--rule); border-radius: 8px; background: var(--card);
  box-shadow: 0 6px 24px #0003; color: var(--muted); font-size: 12.5px; pointer-events: none;
}
#tooltip :first-child { color: var(--ink); font-weight: 600; }
#tooltip :last-child { color: var(--failed); }`;

const PROBLEMS_AND_DETAILS = `
.problems:has(.error, .failure) { border-color: var(--failed); }
#problems > ul > li { margin-top: 10px; padding-top: 10px; border-top: 1px solid var(--rule); }
.heading { display: flex; gap: 14px; font-size: 12.5px; }
.error b, .failure b, .failed :nth-child(4) { color: var(--failed); font-weight: 600; }
.message { max-height: 12em; overflow-y: auto; white-space: pre-wrap; }
pre { margin: 4px 0; padding: 6px 10px; border-radius: 7px; background: var(--track); font-size: 12px; white-space: pre-wrap; }
#details {
  position: sticky; bottom: 0; max-height: 45vh; padding: 0 20px 14px; overflow-y: auto; overscroll-behavior: contain;
  border: 1px solid var(--muted); border-bottom: 0; border-radius: 12px 12px 0 0; outline: 0; background: var(--card);
  box-shadow: 0 -4px 24px #0003;
}
html:has(#details:not([hidden])) { scroll-padding-bottom: 45vh; }
#details .toolbar { position: sticky; top: 0; flex-wrap: nowrap; margin: 0; padding: 10px 0 6px; background: var(--card); }
#details h2 { flex: 1; max-height: 4.5em; overflow-y: auto; }
.facts { display: flex; flex-wrap: wrap; gap: 4px 32px; margin-bottom: 8px; }
.lists > div { display: grid; grid-template-columns: 100px minmax(0, 1fr); align-items: baseline; margin-top: 4px; }`;

const ADVICE = `
#advice li { display: grid; grid-template-columns: 2fr 3fr 19em; gap: 2px 20px; padding: 7px 0; border-top: 1px solid var(--rule); }
#advice ul:not(:empty) { margin-top: 6px; }
#advice strong { font-weight: 600; }
#advice .ways, #advice p { color: var(--muted); }
#advice p { margin-top: 6px; }
#advice code { padding: 1px 5px; border-radius: 4px; background: var(--track); color: var(--ink); font-size: 12.5px; }
#advice .gain { text-align: right; }
#advice .meter span { background: var(--muted); }`;

const TABLES = `
.summary { overflow-x: auto; }
table { width: 100%; margin-top: 6px; border-collapse: collapse; }
th, td { padding: 7px 0 7px 20px; text-align: right; white-space: nowrap; }
th { color: var(--muted); font-size: 12px; font-weight: 500; }
td { border-top: 1px solid var(--rule); }
.summary tr > :nth-child(-n + 2), #tasks tr > :nth-child(-n + 4) { padding: 7px 20px 7px 0; text-align: left; }
.summary td:nth-child(-n + 2) { min-width: 8em; white-space: normal; }
.meter { display: inline-block; width: 110px; height: 6px; margin-left: 10px; border-radius: 3px; background: var(--rule); vertical-align: 1.5px; }
.meter span { display: block; height: 100%; border-radius: 3px; }
#search-form { flex: 0 1 300px; }
#search { width: 100%; padding: 4px 9px; scroll-margin-top: 24px; font-size: 14px; }
#tasks table { table-layout: fixed; }
#tasks th:first-child { width: 26%; }
#tasks th:nth-child(n + 4) { width: 10%; }
#tasks td { overflow: hidden; text-overflow: ellipsis; cursor: pointer; }
#tasks td:first-child { white-space: normal; }
#tasks tbody tr:hover, #tasks [aria-current] { background: var(--track); }
#tasks [aria-current] { font-weight: 600; }
th button { min-width: 0; padding: 0; border: 0; color: inherit; }
th[aria-sort] { color: var(--ink); }
th[aria-sort="ascending"] button::after { content: " ↑"; }
th[aria-sort="descending"] button::after { content: " ↓"; }`;

/** On a narrow screen, each row of a table becomes a small grid. */
const SMALL_SCREENS = `
@media (hover: hover) { .for-touch { display: none; } }
@media (hover: none) {
  .for-mouse { display: none; }
  button { min-width: 38px; min-height: 34px; }
  /* Safari zooms the whole page in on a field with smaller text. */
  #search, .pager input { font-size: 16px; }
}
@media (max-width: 900px) {
  table, thead, tbody { display: block; }
  tr { display: grid; grid-template-columns: repeat(3, minmax(0, 1fr)); gap: 2px 10px; padding: 8px 0; }
  tbody tr { border-top: 1px solid var(--rule); }
  :is(.summary, #tasks) table tr > :is(th, td):nth-child(n) { width: auto; min-width: 0; padding: 0; border: 0; text-align: left; }
  tr > :first-child { grid-column: 1 / -1; }
  th button { min-height: 26px; text-align: left; }
  #tasks td:not(:first-child) { font-size: 12.5px; }
  .summary thead { display: none; }
  .summary td { white-space: normal; }
  .summary td:nth-child(8) { grid-column: span 2; }
  .summary td:first-child { font-weight: 600; }
  .summary td:not(:first-child)::before { content: attr(data-label); display: block; color: var(--muted); font-size: 12px; }
  .meter { width: 40px; }
  #advice li { grid-template-columns: minmax(0, 1fr); }
  #advice .gain { text-align: left; }
}
@media (max-width: 600px) {
  body { padding: 16px 8px 0; }
  header { padding: 0 6px; }
  section { padding: 12px; }
  .verdict { font-size: 22px; }
  .figures { gap: 8px 24px; }
  .zoom { flex: 1 0 100%; }
  .zoom output { flex: 1; text-align: left; }
  #details { padding: 0 12px 12px; }
  .facts { gap: 4px 20px; }
  .lists > div { display: block; }
}`;

export const STYLE = new Markup(
  [COLOURS, FRAME, ADVICE, TIMELINE, PROBLEMS_AND_DETAILS, TABLES, SMALL_SCREENS].join(""),
);
