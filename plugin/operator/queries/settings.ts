import { nameOf } from "../../mail/sessions/names.ts";
import { defineOperation } from "../operation.ts";

export const settings = defineOperation({
  name: "settings",
  scope: "operator.admin",
  summary: "List the sessions that have an inbound value of their own",

  async run({ mail }) {
    const sessions = [];
    for (const { session: id, inbound, by, at } of mail.sessionSettings.all()) {
      const session = await mail.directory.get(id);
      if (session && mail.sessionSettings.get(session))
        sessions.push({ session: session.key, name: nameOf(session), value: inbound, by, at });
    }
    return { sessions };
  },
});
