import js from "@eslint/js";
import { defineConfig } from "eslint/config";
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
  "^lit-html": ["page"],
  "^@nats-io/": ["remote"],
};

function importRule(folder, allowed) {
  const folders = Object.keys(mayImport)
    .filter((other) => other !== folder && !allowed.includes(other))
    .map((other) => ({ regex: `^(\\.\\./)+${other}/`, message: `${folder}/ may not import ${other}/.` }));
  const packages = Object.entries(packageOwners)
    .filter(([, owners]) => !owners.includes(folder))
    .map(([regex, owners]) => ({ regex, message: `Only ${owners.join("/, ")}/ may import this.` }));
  return {
    files: [`plugin/${folder}/**`],
    rules: { "no-restricted-imports": ["error", { patterns: [...folders, ...packages] }] },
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
    rules: { "@typescript-eslint/explicit-module-boundary-types": "error" },
  },
  Object.entries(mayImport).map(([folder, allowed]) => importRule(folder, allowed)),
);
