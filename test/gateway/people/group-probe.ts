/** A plugin that hands the gateway a line from a group chat, as a channel does, and answers with the replies. */
export default {
  id: "probe",
  register(api) {
    api.registerGatewayMethod("probe", async ({ params: { sender, line }, respond }) => {
      const { finalizeInboundContext, dispatchReplyWithBufferedBlockDispatcher } = api.runtime.channel.reply;
      const replies = [];
      await dispatchReplyWithBufferedBlockDispatcher({
        cfg: api.runtime.config.current(),
        ctx: finalizeInboundContext({
          Body: line,
          CommandBody: line,
          CommandAuthorized: true,
          WasMentioned: true,
          ChatType: "group",
          Provider: "irc",
          Surface: "irc",
          From: "irc:group:room",
          To: "room",
          SenderId: sender,
          SessionKey: "agent:main:irc:group:room",
          MessageSid: crypto.randomUUID(),
        }),
        dispatcherOptions: { deliver: async ({ text }) => void replies.push(text) },
      });
      respond(true, { reply: replies.join("\n") });
    });
  },
};
