// Every NATS subject that Millrace uses. None holds any text of a user's: agents and leases are named by random ids.
// examples/cluster/nats.conf grants each side just its part of them.

export type Side = "driver" | "agent";

export const STREAM = "millrace";
export const STREAM_SUBJECTS = "millrace.messages.>";
export const ROLL_CALL = "millrace.roll-call";

export const hireSubject = (instance: string): string => `millrace.hire.${instance}`;
export const messageSubject = (to: Side, lease: string): string => `millrace.messages.${to}.${lease}`;
export const pingSubject = (to: Side, lease: string): string => `millrace.ping.${to}.${lease}`;
export const inboxPrefix = (of: Side): string => `millrace.inbox.${of}`;
export const otherSide = (side: Side): Side => (side === "driver" ? "agent" : "driver");
