import { globSync } from "node:fs";
import { compileFromFile } from "json-schema-to-typescript";

/** The TypeScript types of each schema, as pairs of file and text. */
export function schemaTypes(): Promise<[string, string][]> {
  return Promise.all(
    globSync("schemas/*.schema.json").map(async (schema): Promise<[string, string]> => {
      const types = await compileFromFile(schema, {
        cwd: "schemas",
        bannerComment: `// Generated from ${schema} by "npm run build". Do not edit.`,
        // The gateway's own types must fit those of its config, and they have no index signatures.
        additionalProperties: !schema.endsWith("gateway-config.schema.json"),
        ignoreMinAndMaxItems: true,
        unreachableDefinitions: true,
      });
      return [schema.replace(".schema.json", ".generated.d.ts"), types];
    }),
  );
}
