/** Lets a test call the running plugin's `posts`. */
export default {
  id: "probe",
  register(api) {
    api.registerGatewayMethod("probe.post", async ({ params: { key, route, text }, respond }) => {
      const { posts } = globalThis[Symbol.for("openclaw-peers.shared.service")].service;
      respond(true, await posts.text(key, route, text).catch((error) => ({ rejected: String(error) })));
    });
  },
};
