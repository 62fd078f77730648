import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import { importX } from "eslint-plugin-import-x";
import ts from "typescript-eslint";

/** For each folder of plugin/, the other folders that it may import. */
const mayImport = {
  policy: [],
  store: [],
  mail: ["policy", "store"],
  tools: ["policy", "mail"],
  operator: ["policy", "mail", "tools"],
  socket: ["policy", "mail"],
  remote: ["policy", "mail"],
  simulator: ["policy", "mail", "tools", "operator"],
  page: ["mail", "operator"],
  cli: ["policy", "mail", "operator", "socket", "remote", "simulator"],
  gateway: ["policy", "mail", "tools", "operator", "socket", "remote"],
};

/** The rooms of gateway/. Each may import only those before it. */
const rooms = ["sdk", "sessions", "channels", "service", "notify", "guard", "hooks", "doctor", "commands", "startup"];

/** Packages that one folder keeps to itself, so that the rest runs without them. */
const packageOwners = {
  "^openclaw($|/(?!plugin-sdk/control-ui$))": ["gateway"],
  "^(lit-html|@codemirror/|@lezer/)": ["page"],
  "^@nats-io/": ["remote"],
  "^hpke$": ["remote"],
};

const STORE_IS_PRIVATE = "Only mail/ may use the store. Use mail.messages, mail.ledger or mail.table().";
const storeImport = { regex: "/store(/|\\.ts$)", message: STORE_IS_PRIVATE };

function importRule(folder, room) {
  const folders = Object.keys(mayImport)
    .filter((other) => other !== folder && !mayImport[folder].includes(other))
    .concat(room ? rooms.slice(rooms.indexOf(room) + 1) : [])
    .map((other) => ({ regex: `^(\\.\\./)+${other}/`, message: `${room ?? folder}/ may not import ${other}/.` }));
  const packages = Object.entries(packageOwners)
    .filter(([, owners]) => !owners.includes(folder))
    .map(([regex, owners]) => ({ regex, message: `Only ${owners.join("/, ")}/ may import this.` }));
  const patterns = [...folders, ...packages, ...(folder === "mail" ? [] : [storeImport])];
  return {
    files: [room ? `plugin/${folder}/${room}/**` : `plugin/${folder}/**`],
    rules: { "no-restricted-imports": ["error", { patterns }] },
  };
}

export default defineConfig(
  { ignores: ["dist", ".cache", "**/*.generated.*"] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { "no-undef": "off" } },
  {
    files: ["plugin/**/*.ts", "scripts/**/*.ts"],
    plugins: { "import-x": importX },
    settings: { "import-x/extensions": [".ts"] },
    rules: { "import-x/no-cycle": ["error", { includeTypes: true, ignoreExternal: true }] },
  },
  {
    files: ["plugin/**/*.ts"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-module-boundary-types": "error" },
  },
  {
    files: ["plugin/**/*.ts"],
    ignores: ["plugin/mail/**", "plugin/store/**"],
    rules: {
      "no-restricted-imports": ["error", { patterns: [storeImport] }],
      "no-restricted-properties": ["error", { property: "store", message: STORE_IS_PRIVATE }],
      "no-restricted-syntax": [
        "error",
        { selector: "ImportExpression[source.value=/\\.\\Wstore\\W/]", message: STORE_IS_PRIVATE },
      ],
    },
  },
  Object.keys(mayImport).map((folder) => importRule(folder)),
  rooms.map((room) => importRule("gateway", room)),
);
