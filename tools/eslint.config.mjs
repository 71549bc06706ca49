import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

// A pattern that ends in ** would not make ESLint look at .ts files.
const TYPED = ["js/src/**/*.ts", "web/page/*.ts"];

export default [
  { ignores: ["build*/", ".venv/", ".cache/", "js/dist/"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  ...typescript.configs.strictTypeChecked.map((config) => ({ ...config, files: TYPED })),
  {
    files: TYPED,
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
