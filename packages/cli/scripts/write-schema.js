import { writeFileSync } from "node:fs";
import { graphJsonSchema } from "../dist/graph/schema.js";

writeFileSync(new URL("../graph.schema.json", import.meta.url), `${JSON.stringify(graphJsonSchema(), undefined, 2)}\n`);
