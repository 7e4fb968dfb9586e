const { report } = require("./inline.cjs");

test("inline bodies", async () => report(await import("millrace")), 60_000);
