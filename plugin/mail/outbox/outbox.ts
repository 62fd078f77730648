import type { Core } from "../core.ts";
import type { Provenance } from "../provenance/provenance.ts";
import { Announcements } from "./announcements.ts";
import { Announcer } from "./announcer.ts";
import { News } from "./news.ts";

export class Outbox {
  readonly news: News;
  readonly chats: Announcements;
  readonly announcer: Announcer;

  constructor(ports: Core & { provenance: Provenance }) {
    this.news = new News(ports);
    this.chats = new Announcements(ports);
    this.announcer = new Announcer({ ...ports, announcements: this.chats });
  }
}
