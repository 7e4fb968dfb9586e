import { readFileSync } from "node:fs";
import { Markup, markup } from "./html.js";
import type { PageData } from "./page/data.js";

const SIBLING_IMPORT = /(?<=\bfrom )"\.\/([\w-]+\.js)"/g;

/** JSON that cannot end the script element around it. */
function embedded(value: unknown): Markup {
  return new Markup(JSON.stringify(value).replaceAll("<", "\\u003c"));
}

/** The compiled modules that `entry` needs, as an import map: a data URL for each, under its bare name. */
function importMapOf(entry: string): Record<string, string> {
  const imports: Record<string, string> = {};
  const names = new Set([entry]);
  for (const name of names) {
    const compiled = readFileSync(new URL(`./page/${name}`, import.meta.url), "utf8");
    const source = compiled.replace(SIBLING_IMPORT, (_path, sibling: string) => {
      names.add(sibling);
      return `"${sibling}"`;
    });
    imports[name] = `data:text/javascript;charset=utf-8;base64,${Buffer.from(source).toString("base64")}`;
  }
  return imports;
}

/** The page's data and script, inlined. */
export function scriptsOf(data: PageData): Markup {
  return markup`<script type="application/json" id="data">${embedded(data)}</script>
<script type="importmap">${embedded({ imports: importMapOf("main.js") })}</script>
<script type="module">import "main.js";</script>`;
}
