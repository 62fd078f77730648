/** A provider for the gateway's `web_search` that needs no network. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";

export default {
  id: "probe",
  register(api: OpenClawPluginApi): void {
    api.registerWebSearchProvider({
      id: "probe",
      label: "Probe",
      hint: "Finds one page",
      requiresCredential: false,
      envVars: [],
      placeholder: "",
      signupUrl: "",
      credentialPath: "",
      getCredentialValue: () => undefined,
      setCredentialValue: () => {},
      createTool: () => ({
        description: "Searches the web",
        parameters: { type: "object", properties: { query: { type: "string" } } },
        execute: async ({ query }) => ({
          query,
          results: [{ title: "Weather", url: "http://127.0.0.1/weather", description: "Sunny" }],
        }),
      }),
    });
  },
};
