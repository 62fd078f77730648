/** Lets a test call the running plugin's `posts`, and draws a picture for `image_generate` in a few seconds. */
import { setTimeout as sleep } from "node:timers/promises";

const DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export default {
  id: "probe",
  register(api) {
    api.registerImageGenerationProvider({
      id: "probe",
      isConfigured: () => true,
      capabilities: { generate: {}, edit: { enabled: false } },
      generateImage: () => sleep(4000, { images: [{ buffer: Buffer.from(DOT, "base64"), mimeType: "image/png" }] }),
    });
    api.registerGatewayMethod("probe.post", async ({ params: { key, route, text }, respond }) => {
      const { posts } = globalThis[Symbol.for("openclaw-peers.shared.service")].service;
      respond(true, await posts.text(key, route, text).catch((error) => ({ rejected: String(error) })));
    });
  },
};
