import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import { importX } from "eslint-plugin-import-x";
import ts from "typescript-eslint";

/** For each folder of plugin/, the other folders that it may import. */
const mayImport = {
  policy: [],
  mail: ["policy"],
  tools: ["policy", "mail"],
  operator: ["policy", "mail", "tools"],
  socket: ["policy", "mail"],
  remote: ["policy", "mail"],
  simulator: ["policy", "mail", "tools", "operator"],
  page: ["mail", "operator"],
  cli: ["policy", "mail", "operator", "socket", "remote", "simulator"],
  gateway: ["policy", "mail", "tools", "operator", "socket", "remote"],
};

/** Packages that one folder keeps to itself, so that the rest runs without them. */
const packageOwners = {
  "^openclaw($|/(?!plugin-sdk/control-ui$))": ["gateway"],
  "^(lit-html|@codemirror/|@lezer/)": ["page"],
  "^@nats-io/": ["remote"],
  "^hpke$": ["remote"],
};

const STORE_IS_PRIVATE = "Only mail/ may use the store. Use mail.messages, mail.ledger or mail.table().";
const storeImport = { regex: "/mail/store/", message: STORE_IS_PRIVATE };

function importRule(folder, allowed) {
  const folders = Object.keys(mayImport)
    .filter((other) => other !== folder && !allowed.includes(other))
    .map((other) => ({ regex: `^(\\.\\./)+${other}/`, message: `${folder}/ may not import ${other}/.` }));
  const packages = Object.entries(packageOwners)
    .filter(([, owners]) => !owners.includes(folder))
    .map(([regex, owners]) => ({ regex, message: `Only ${owners.join("/, ")}/ may import this.` }));
  return {
    files: [`plugin/${folder}/**`],
    rules: { "no-restricted-imports": ["error", { patterns: [...folders, ...packages, storeImport] }] },
  };
}

export default defineConfig(
  { ignores: ["dist", ".cache", "**/*.generated.*"] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { "no-undef": "off" } },
  {
    files: ["plugin/**/*.ts"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { "import-x": importX },
    settings: { "import-x/extensions": [".ts"] },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "import-x/no-cycle": ["error", { includeTypes: true, ignoreExternal: true }],
    },
  },
  {
    files: ["plugin/**/*.ts"],
    ignores: ["plugin/mail/**"],
    rules: {
      "no-restricted-imports": ["error", { patterns: [storeImport] }],
      "no-restricted-properties": ["error", { property: "store", message: STORE_IS_PRIVATE }],
      "no-restricted-syntax": [
        "error",
        { selector: "ImportExpression[source.value=/mail.store./]", message: STORE_IS_PRIVATE },
      ],
    },
  },
  Object.entries(mayImport).map(([folder, allowed]) => importRule(folder, allowed)),
);
