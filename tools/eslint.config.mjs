import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["build*/", ".venv/", ".cache/", "js/dist/"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  // These are pasted into one page, as plain scripts.
  { files: ["web/*.js"], languageOptions: { sourceType: "script" } },
  ...typescript.configs.strictTypeChecked.map((config) => ({ ...config, files: ["js/src/**"] })),
  {
    files: ["js/src/**"],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: process.cwd() } },
    rules: { "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }] },
  },
  // The rest is to run in a browser too.
  {
    files: ["js/src/**"],
    ignores: ["js/src/node/**"],
    rules: {
      "no-restricted-imports": ["error", { patterns: ["node:*", "**/node/*"] }],
      "no-restricted-globals": ["error", "process", "Buffer", "require"],
    },
  },
];
