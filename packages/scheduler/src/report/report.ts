import { markup } from "./html.js";
import type { Profile } from "./profile.js";

export function reportOf(profile: Profile, title: string): string {
  return markup`<!doctype html><meta charset="utf-8"><title>${title}</title><h1>${profile.limit.headline}</h1><p>${profile.limit.detail}</p>`
    .text;
}
