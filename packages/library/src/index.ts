// Everything exported here is public, and is kept in every later release.
export * from "@millrace/report";
export * from "@millrace/runtime";
export * from "@millrace/simulator";
