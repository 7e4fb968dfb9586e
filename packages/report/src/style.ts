import { Markup } from "./html.js";

export const STYLE = new Markup(`
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #ffffff; --ink: #161b26; --muted: #5f6b7e; --rule: #e2e6ec; --track: #f4f6f9;
  --on-bar: #ffffff; --hidden: #17936f; --exposed: #dd7410; --failed: #d92d3a; --memory: #b3c1dc;
  --kernel-0: #3563d9; --kernel-1: #8552d6; --kernel-2: #c7468f; --kernel-3: #168bb0;
  --kernel-4: #7d8a1c; --kernel-5: #96633c; --kernel-6: #27408c; --kernel-7: #66748c;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1117; --card: #171b24; --ink: #e8ebf1; --muted: #98a3b5; --rule: #2a3140; --track: #1d222d;
    --on-bar: #0e1117; --hidden: #3fc79e; --exposed: #f5a04a; --failed: #ff6470; --memory: #43537a;
    --kernel-0: #7199ff; --kernel-1: #b48cf7; --kernel-2: #ee82be; --kernel-3: #55c2e6;
    --kernel-4: #b9c757; --kernel-5: #cf9f79; --kernel-6: #b4c4fa; --kernel-7: #9aa7bd;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 1400px; margin: 0 auto; padding: 32px 28px 48px; background: var(--page); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere;
}
h1, h2, p, dl, dd, ul { margin: 0; }
h1 { color: var(--muted); font-size: 15px; font-weight: 500; }
h2 { font-size: 15px; font-weight: 600; }
.verdict { margin: 2px 0 6px; font-size: 28px; font-weight: 650; line-height: 1.25; letter-spacing: -0.015em; }
.evidence { max-width: 92ch; color: var(--muted); font-size: 15px; }
.badge {
  margin-left: 10px; padding: 2px 9px; border-radius: 99px; background: var(--exposed); color: var(--on-bar);
  font-size: 12px; font-weight: 600;
}
.figures { display: flex; flex-wrap: wrap; gap: 10px 44px; margin: 22px 0; }
.figures dt { color: var(--muted); font-size: 12px; }
.figures dd { font-size: 20px; font-weight: 600; }
section { margin-top: 16px; padding: 16px 20px; border: 1px solid var(--rule); border-radius: 12px; background: var(--card); }
.problems { border-color: var(--failed); }
.problems ul { padding: 6px 0 0 18px; white-space: pre-wrap; }
.toolbar, .legend { display: flex; flex-wrap: wrap; align-items: center; color: var(--muted); font-size: 12.5px; }
.toolbar { gap: 6px; margin-bottom: 8px; }
.toolbar h2 { margin-right: 10px; color: var(--ink); }
.toolbar label { display: flex; align-items: center; gap: 4px; margin: 0 14px 0 auto; }
.toolbar output { min-width: 7.5em; margin-right: 4px; text-align: right; }
button {
  min-width: 30px; padding: 2px 9px; border: 1px solid var(--rule); border-radius: 7px; background: var(--card);
  color: var(--ink); font: inherit; cursor: pointer;
}
button:hover { background: var(--track); }
canvas { display: block; width: 100%; cursor: grab; touch-action: pan-y; }
canvas:active { cursor: grabbing; }
.legend { gap: 4px 18px; margin-top: 8px; }
.swatch { display: inline-block; width: 10px; height: 10px; margin-right: 7px; border-radius: 3px; }
#tooltip {
  position: fixed; top: 0; left: 0; width: max-content; max-width: 380px; padding: 8px 12px; border: 1px solid var(--rule);
  border-radius: 8px; background: var(--card); box-shadow: 0 6px 24px #0003; color: var(--muted); font-size: 12.5px;
  pointer-events: none;
}
#tooltip :first-child { color: var(--ink); font-weight: 600; }
#tooltip :last-child { color: var(--failed); }
.scrolls { overflow-x: auto; }
table { width: 100%; margin-top: 6px; border-collapse: collapse; }
th, td { padding: 7px 0 7px 20px; text-align: right; white-space: nowrap; }
th { color: var(--muted); font-size: 12px; font-weight: 500; }
td { border-top: 1px solid var(--rule); }
tr > :nth-child(-n + 2) { max-width: 24em; padding: 7px 20px 7px 0; overflow: hidden; text-align: left; text-overflow: ellipsis; }
.meter { display: inline-block; width: 110px; height: 6px; margin-left: 10px; border-radius: 3px; background: var(--rule); vertical-align: 1.5px; }
.meter span { display: block; height: 100%; border-radius: 3px; }
`);
