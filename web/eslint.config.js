import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: "Identifier[name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
          message: "Names and output must stay text.",
        },
      ],
    },
  },
  {
    // The page's script is these files joined, less their comments and the lines that start with `import`.
    files: ["src/**"],
    plugins: {
      page: {
        rules: {
          joinable: {
            create: (context) => ({
              ImportDeclaration(node) {
                const isPlain = node.specifiers.every((name) => name.imported?.name === name.local.name);
                if (isPlain && node.loc.start.line === node.loc.end.line) return;
                context.report({ node, message: "An import must be one line of plain names." });
              },
            }),
          },
        },
      },
    },
    rules: { "page/joinable": "error" },
  },
  { files: ["*.js", "test/**"], languageOptions: { globals: { ...globals.node, jitdos: "readonly" } } },
];
